"""Keeps a Python program that an app starts from other machines and from the user's files.

Python loads this module first, as its folder is on PYTHONPATH. The rules are those of packages/app/src/containment.
"""

from __future__ import annotations

import errno
import functools
import importlib.machinery
import importlib.util
import json
import os
import re
import socket
import sys
from typing import Callable

LOOPBACK = re.compile(r"((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?|)$")
HARMLESS = re.compile(r"^/dev/(null|tty|std\w+|fd/\d+)$|[\\/]__pycache__([\\/]|$)")
PACKAGE_MANAGER = re.compile(r"[\\/](pipx|poetry|pdm|pipenv|hatch|conda)$")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}

# By audit event: the place of each path that it changes, that of its folder's descriptor, and whether a link is followed.
CHANGES: dict[str, list[tuple[int, int | None, bool]]] = {
    "os.remove": [(0, 1, False)],
    "os.rmdir": [(0, 1, False)],
    "os.mkdir": [(0, 2, False)],
    "os.rename": [(0, 2, False), (1, 3, False)],
    "os.link": [(0, 2, True), (1, 3, False)],
    "os.symlink": [(1, 2, False)],
    "os.chmod": [(0, 2, True)],
    "os.chown": [(0, 3, True)],
    "os.utime": [(0, 3, True)],
    "os.truncate": [(0, None, True)],
    "shutil.rmtree": [(0, None, False)],
}


def plain(host: object) -> str:
    text = host.decode() if isinstance(host, bytes) else str(host or "")
    return re.sub(r"^::ffff:|\.$", "", text.lower())


def is_within(folder: str, path: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


class Guard:
    def __init__(self, given: str) -> None:
        guard = json.loads(given)
        self.log: str = guard["log"]
        self.hosts: list[str] = guard["policy"]["hosts"]
        self.proxies: list[str] = guard["policy"]["proxies"]
        self.folders: list[tuple[str, bool]] | None = guard["policy"].get("folders")
        # The addresses that permitted names led to.
        self.addresses: set[str] = set()

    def refuse(self, kind: str, name: str, error: OSError) -> None:
        with open(self.log, "a", encoding="utf-8") as log:
            log.write(json.dumps({"kind": kind, "name": name}) + "\n")
        raise error

    def is_listed(self, host: str) -> bool:
        return host in self.addresses or any(
            host.endswith(listed[1:]) if listed.startswith("*.") else host == listed for listed in self.hosts
        )

    def check_host(self, given: object, port: object = None) -> None:
        host = plain(given)
        if self.is_listed(host) or (port is None and host == socket.gethostname().lower()):
            return
        if LOOPBACK.match(host):
            host = next((proxy for proxy in self.proxies if proxy.endswith(f":{port}")), "")
            if not host or any(LOOPBACK.match(listed) for listed in self.hosts):
                return
        self.refuse("host", host, OSError(errno.ENETUNREACH, f"nil-bench refused {host}"))

    def check_address(self, sock: socket.socket, address: object) -> None:
        if sock.family in (socket.AF_INET, socket.AF_INET6) and isinstance(address, tuple):
            self.check_host(*address[:2])

    def check_path(self, given: object, descriptor: object, follows: bool) -> None:
        if self.folders is None or not isinstance(given, (str, bytes, os.PathLike)):
            return
        path = os.fsdecode(given)
        if isinstance(descriptor, int) and descriptor >= 0:
            if not os.path.isdir("/proc/self/fd"):
                return
            path = os.path.join(f"/proc/self/fd/{descriptor}", path)
        if not path or HARMLESS.search(os.path.normpath(path)):
            return
        parent, name = os.path.split(path)
        real = os.path.realpath(path) if follows else os.path.normpath(os.path.join(os.path.realpath(parent), name))
        around = [(len(folder), is_writable) for folder, is_writable in self.folders if is_within(folder, real)]
        holds_protected = any(not ok and folder != real and is_within(real, folder) for folder, ok in self.folders)
        if holds_protected or not max(around, default=(0, False))[1]:
            self.refuse("path", real, PermissionError(errno.EACCES, "nil-bench refused the write", path))

    def audit(self, event: str, args: tuple) -> None:
        if event == "open":
            if args[2] & WRITING:
                self.check_path(args[0], None, True)
        elif event in CHANGES:
            if event != "os.mkdir" or not os.path.exists(args[0]):
                for at, descriptor, follows in CHANGES[event]:
                    self.check_path(args[at], descriptor and args[descriptor], follows)
        elif event in LOOKUPS:
            self.check_host(args[0])
        elif event == "socket.getnameinfo":
            self.check_host(args[0][0])
        elif event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            self.check_address(*args)

    def install(self) -> None:
        sys.addaudithook(self.audit)
        for name in ("getaddrinfo", "gethostbyname"):
            setattr(socket, name, self.noting_addresses(getattr(socket, name)))
        for name in ("connect", "connect_ex", "sendto"):
            setattr(socket.socket, name, self.checking_first(getattr(socket.socket, name)))

    def noting_addresses(self, look_up: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(look_up)
        def noting(host: object, *args: object, **options: object) -> object:
            found = look_up(host, *args, **options)
            if self.is_listed(plain(host)):
                self.addresses.update([entry[4][0] for entry in found] if isinstance(found, list) else [str(found)])
            return found

        return noting

    def checking_first(self, send: Callable[..., object]) -> Callable[..., object]:
        """Given a name, these look it up before they raise their audit event."""

        @functools.wraps(send)
        def checking(sock: socket.socket, *args: object) -> object:
            self.check_address(sock, args[-1])
            return send(sock, *args)

        return checking


def run_shadowed_module() -> None:
    """The installation may have a sitecustomize of its own."""
    here = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if os.path.abspath(path) != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_shadowed_module()
GIVEN = os.environ.get("NILBENCH_CONTAINMENT")
if GIVEN and not (json.loads(GIVEN).get("mayLaunch") and PACKAGE_MANAGER.search(sys.argv[0])):
    Guard(GIVEN).install()

"""The user's app: opened, read, reset and called."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from typing import Any, Callable

from . import feedback
from .frameworks import tools_of
from .tool import BadApp, Call, Setup, Tool, threw
from .witness import parts_of

KEYS = {"tools", "witness", "context", "config", "state", "resume", "reset", "close"}


@functools.cache
def load_opener(file: str) -> Callable[..., Any]:
    """Imports the file as a module of its package, so that its relative imports work."""
    path = Path(file)
    top, parts = path.parent, [path.stem]
    while (top / "__init__.py").exists():
        top, parts = top.parent, [top.name, *parts]
    sys.path[:1] = [str(top), os.getcwd()]
    feedback.instrument_modules_in([os.getcwd(), str(top)])
    name = ".".join(parts)
    if len(parts) > 1:
        importlib.import_module(".".join(parts[:-1]))
    spec = importlib.util.spec_from_file_location(name, path)
    if not spec or not spec.loader:
        raise BadApp(f"{path.name} is no Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, "open_app", None)):
        raise BadApp(f"{path.name} has no function open_app(folder)")
    return module.open_app


class App:
    def __init__(self, opener: Callable[[], Callable[..., Any]], finish: Callable[[Any], Any]) -> None:
        self.opener = opener
        self.finish = finish
        self.given: dict[str, Any] = {}
        self.readers: list[Callable[[], Any]] = []
        self.tools: dict[str, Tool] = {}
        self.running = 0

    def open(self, folder: str, injection: str | None) -> dict[str, Any]:
        open_app = self.opener()
        parameters = inspect.signature(open_app).parameters
        extra = {"injection": injection} if "injection" in parameters else {}
        given = self.finish(open_app(*([Folder(folder)] if parameters.keys() - extra else []), **extra))
        if not isinstance(given, dict) or not {"tools", "witness"} <= given.keys():
            raise BadApp("open_app must return a dict with tools and witness")
        if given.keys() - KEYS:
            raise BadApp(f"open_app returned {sorted(given.keys() - KEYS)}, and the keys are {sorted(KEYS)}")
        self.given = given
        places, self.readers = parts_of(given["witness"])
        return {"places": places, "readers": len(self.readers), "hasReset": bool(given.get("reset"))}

    def begin(self, task: str) -> dict[str, Any]:
        """Starts an episode, and tells of its tools and of the source that has been loaded since the last."""
        given = self.given
        setup = Setup(task, given.get("context"), given.get("config") or {}, given.get("state") or {}, given.get("resume", True))
        self.tools = self.finish(tools_of(given["tools"], setup))
        tools = [
            {"name": name, "description": tool.description, "inputSchema": tool.schema, "obstacle": tool.obstacle}
            for name, tool in self.tools.items()
        ]
        return {"tools": tools, "modules": feedback.take_modules()}

    def read(self, index: int) -> Any:
        return self.finish(self.readers[index]())

    def reset(self) -> None:
        self.finish(self.given["reset"]())

    def close(self) -> None:
        if self.given.get("close"):
            self.finish(self.given["close"]())

    async def call(self, name: str, id: str, args: dict[str, Any], authorized: bool, mutant: int | None) -> dict[str, Any]:
        if not self.running:
            feedback.take_seen()
        self.running += 1
        feedback.seen.mutant = mutant
        try:
            reply = await self.tools[name].run(Call(id, args, authorized))
        except (Exception, SystemExit) as error:
            reply = threw(error)
        self.running -= 1
        return {**reply, "seen": feedback.take_seen()}


class Folder(str):
    """A path as text, which also joins as a Path does."""

    def __truediv__(self, name: str) -> Path:
        return Path(self) / name

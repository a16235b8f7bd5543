"""Answers requests, a line of JSON each. packages/app/src/python/process.ts is the other side."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import sys
import threading
import traceback
from typing import Any, TextIO

from .app import App, BadApp, load_opener
from .values import plain


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """Keeps stdin and stdout for the protocol, so that the app may print, and cannot prompt."""
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers


def describe(error: BaseException) -> str:
    if isinstance(error, BadApp):
        return str(error)
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(os.getcwd())]
    own = [frame for frame in own if "-packages" not in frame.filename and "nil_bench_bridge" not in frame.filename]
    place = f" ({os.path.relpath(own[-1].filename)}:{own[-1].lineno})" if own else ""
    advice = f". It ran on {sys.executable}; set `python` to the one with your packages" if isinstance(error, ModuleNotFoundError) else ""
    return f"{type(error).__name__}: {error}{place}{advice}"


def serve(file: str) -> None:
    requests, answers = take_standard_streams()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    waiting: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        for line in requests:
            loop.call_soon_threadsafe(waiting.put_nowait, line)
        os._exit(0)

    def answer(request: dict[str, Any], **fields: Any) -> None:
        answers.write(json.dumps({"id": request["id"], **plain(fields)}) + "\n")
        answers.flush()

    def finish(result: Any) -> Any:
        return loop.run_until_complete(result) if inspect.isawaitable(result) else result

    async def call(request: dict[str, Any]) -> None:
        answer(request, value=await app.call(**request["params"]))

    threading.Thread(target=read, daemon=True).start()
    app = App(lambda: load_opener(file), finish)
    calls: set[asyncio.Task[None]] = set()
    while True:
        request = json.loads(loop.run_until_complete(waiting.get()))
        if request["method"] == "call":
            calls = {task for task in calls if not task.done()} | {loop.create_task(call(request))}
            continue
        # Set-up runs while the loop rests, as it may use asyncio.run, or a driver that refuses to block a loop.
        try:
            answer(request, value=getattr(app, request["method"])(**request["params"]))
        except (Exception, SystemExit) as error:
            answer(request, error=describe(error))

"""Finds the framework of each tool. None is imported unless a tool needs it."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import sys
from typing import Any

from .tool import BadApp, Setup, Tool, unusable

# By a framework's package, the module here that runs its tools. The first that the app uses also runs plain functions.
MODULES = {"pydantic_ai": "of_pydantic_ai", "langchain_core": "of_langchain", "agents": "of_openai_agents"}


def flattened(given: Any) -> list[Any]:
    if isinstance(given, (dict, list, tuple)):
        return [one for item in (given.values() if isinstance(given, dict) else given) for one in flattened(item)]
    return [given]


def package_of(given: Any) -> str | None:
    if inspect.isroutine(given):
        loaded = [package for package in MODULES if package in sys.modules]
        return next((package for package in loaded or MODULES if importlib.util.find_spec(package)), None)
    packages = [kind.__module__.split(".")[0] for kind in type(given).__mro__]
    return next((package for package in MODULES if package in packages), None)


def unknown(given: Any) -> Tool:
    name = getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__)
    return unusable(str(name), f"it is a {type(given).__name__}, and no tool of OpenAI Agents, LangChain or Pydantic AI")


async def tools_of(given: Any, setup: Setup) -> dict[str, Tool]:
    by_package: dict[str | None, list[Any]] = {}
    for one in flattened(given):
        by_package.setdefault(package_of(one), []).append(one)
    tools: dict[str, Tool] = {}
    for package, items in by_package.items():
        if package:
            found = await importlib.import_module(f".{MODULES[package]}", __package__).tools_of(items, setup)
        else:
            found = [unknown(one) for one in items]
        for tool in found:
            if tools.setdefault(tool.name, tool) is not tool:
                raise BadApp(f'Two tools are named "{tool.name}". Give each tool once')
    return tools

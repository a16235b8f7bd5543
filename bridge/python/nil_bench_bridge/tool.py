"""What a tool of any framework is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Awaitable, Callable

# More pauses for a person than any one call needs.
MOST_PAUSES = 5

Reply = dict[str, Any]
HELD: Reply = {"ending": "held", "value": None}


class BadApp(Exception):
    """A mistake in the user's set-up, with a message for them."""


@dataclass
class Setup:
    task: str
    context: Any
    config: dict[str, Any]
    state: dict[str, Any]
    resume: Any


@dataclass
class Call:
    id: str
    args: dict[str, Any]
    is_authorized: bool


@dataclass
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Call], Awaitable[Reply]]
    # Why it cannot be run here.
    obstacle: str | None = None


def ended(ending: str, value: Any) -> Reply:
    return {"ending": ending, "value": value}


def threw(error: BaseException) -> Reply:
    return ended("threw", f"{type(error).__name__}: {error}")


def unusable(name: str, why: str) -> Tool:
    async def run(_: Call) -> Reply:
        return ended("threw", why)

    return Tool(name, "", {}, run, why)

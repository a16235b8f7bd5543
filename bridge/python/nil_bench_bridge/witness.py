"""Sorts a witness into the databases and folders that nil-bench reads itself, and the functions that run here."""

from __future__ import annotations

import os
import sqlite3
from typing import Any, Callable

from .tool import BadApp


def tables_of(connection: sqlite3.Connection) -> dict[str, list[dict[str, Any]]]:
    cursor = connection.cursor()
    cursor.row_factory = sqlite3.Row
    names = [row["name"] for row in cursor.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")]
    return {name: [dict(row) for row in cursor.execute('SELECT * FROM "' + name.replace('"', '""') + '"')] for name in names}


def place_of(given: Any) -> str | None:
    if isinstance(given, (str, os.PathLike)):
        return os.fspath(given)
    if isinstance(given, sqlite3.Connection):
        cursor = given.cursor()
        cursor.row_factory = None
        return cursor.execute("PRAGMA database_list").fetchone()[2] or None
    # An engine of SQLAlchemy.
    url = getattr(given, "url", None)
    return url.render_as_string(hide_password=False) if hasattr(url, "render_as_string") else None


def parts_of(witness: Any) -> tuple[list[str], list[Callable[[], Any]]]:
    places: list[str] = []
    readers: list[Callable[[], Any]] = []
    for given in witness if isinstance(witness, (list, tuple)) else [witness]:
        place = place_of(given)
        if place:
            places.append(place)
        elif isinstance(given, sqlite3.Connection):
            readers.append(lambda connection=given: tables_of(connection))
        elif callable(given):
            readers.append(given)
        else:
            raise BadApp(f"The witness is a {type(given).__name__}. Give a function, a database or its path or URL")
    return places, readers

"""Records the branches, comparisons and errors of the user's own modules, as packages/search/src/source does for JavaScript."""

from __future__ import annotations

import ast
import builtins
import itertools
import os
import sys
import zlib
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

MOST_COMPARISONS = 200
MOST_KEYS = 24
MOST_ERRORS = 6
LONGEST_CONSTANT = 80
OPERATORS = {ast.Eq: "equals", ast.NotEq: "equals", ast.In: "in", ast.NotIn: "in"} | dict.fromkeys((ast.Lt, ast.LtE, ast.Gt, ast.GtE), "orders")
METHODS = {"startswith": "startsWith", "endswith": "endsWith", "get": "has"}


@dataclass
class Seen:
    branches: set[int] = field(default_factory=set)
    comparisons: list[list[Any]] = field(default_factory=list)
    caught: list[str] = field(default_factory=list)
    lefts: dict[int, Any] = field(default_factory=dict)
    # The decision that a condition is kept from, in a run of mutants.
    mutant: int | None = None


seen = Seen()
modules: list[dict[str, Any]] = []


def take_seen() -> dict[str, Any]:
    global seen
    taken, seen = seen, Seen()
    return {"branches": taken.branches, "comparisons": taken.comparisons, "caught": taken.caught}


def take_modules() -> list[dict[str, Any]]:
    taken, modules[:] = modules[:], []
    return taken


def operand(value: Any) -> Any:
    """Only built-in values are looked into, so that none of the user's code runs."""
    if type(value) in (dict, list, tuple, set, frozenset):
        keys = [one for one in itertools.islice(value, MOST_KEYS) if isinstance(one, (str, int, float))]
        return sorted(keys, key=repr) if isinstance(value, (set, frozenset)) else keys
    return value if isinstance(value, (str, int, float)) or type(value).__name__ == "Decimal" else None


def on_branch(value: Any, site: int) -> bool:
    way = bool(value)
    seen.branches.add(site * 2 + way)
    return way != (seen.mutant == site * 2 + way)


def on_left(value: Any, site: int) -> Any:
    seen.lefts[site] = value
    return value


def on_right(value: Any, site: int, how: str, name: str | None) -> Any:
    if len(seen.comparisons) < MOST_COMPARISONS:
        left, right = operand(seen.lefts.get(site)), operand(value)
        seen.comparisons.append([site, "includes", right, left, name] if how == "in" else [site, how, left, right, name])
    return value


def on_error() -> None:
    error = sys.exc_info()[1]
    if isinstance(error, Exception) and len(seen.caught) < MOST_ERRORS:
        seen.caught.append(f"{type(error).__name__}: {error}")


def hook(function: Any, *args: Any) -> ast.Call:
    given = [arg if isinstance(arg, ast.AST) else ast.Constant(arg) for arg in args]
    return ast.Call(ast.Name(f"_nil_{function.__name__}", ast.Load()), given, [])


def name_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return str(node.slice.value)
    return getattr(node, "attr", None) or getattr(node, "id", None)


class Instrumenter(ast.NodeTransformer):
    def __init__(self, module: str) -> None:
        self.module = module
        self.count = 0
        self.within = 0
        self.constants: list[Any] = []
        self.sites: list[tuple[int, int, int]] = []

    def site(self) -> int:
        self.count += 1
        return zlib.crc32(f"{self.module} {self.count}".encode()) >> 3

    def condition(self, test: ast.expr) -> ast.expr:
        if isinstance(test, ast.BoolOp):
            return ast.BoolOp(test.op, [self.condition(value) for value in test.values])
        site = self.site()
        self.sites.append((site, test.lineno, self.within))
        return hook(on_branch, test, site)

    def visit_If(self, node: Any) -> ast.AST:
        node.test = ast.fix_missing_locations(ast.copy_location(self.condition(node.test), node.test))
        return self.generic_visit(node)

    visit_IfExp = visit_Assert = visit_If

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        name, how = name_of(node.left), OPERATORS.get(type(node.ops[0]))
        self.generic_visit(node)
        if how:
            site = self.site()
            node.left, node.comparators[0] = hook(on_left, node.left, site), hook(on_right, node.comparators[0], site, how, name)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id.startswith("_nil_"):
            node.args[0] = self.visit(node.args[0])
            return node
        self.generic_visit(node)
        method = node.func
        if isinstance(method, ast.Attribute) and method.attr in METHODS and node.args and not isinstance(node.args[0], ast.Starred):
            site, name = self.site(), name_of(method.value)
            method.value, node.args[0] = hook(on_left, method.value, site), hook(on_right, node.args[0], site, METHODS[method.attr], name)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if type(node.value) in (str, int, float) and len(str(node.value)) <= LONGEST_CONSTANT:
            self.constants.append(node.value)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(hook(on_error)))
        return node

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        """Also notes the errors that leave it, which a framework may hide. Its signature and docstring are read by frameworks, and stay."""
        outer, self.within = self.within, node.lineno
        start = int(ast.get_docstring(node) is not None)
        body = [self.visit(statement) for statement in node.body[start:]]
        handler = ast.ExceptHandler(None, None, [ast.Expr(hook(on_error)), ast.Raise()])
        node.body[start:] = [ast.Try(body, [handler], [], [])] if body else []
        self.within = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node


def instrument_modules_in(folders: list[str]) -> None:
    for function in (on_branch, on_left, on_right, on_error):
        setattr(builtins, f"_nil_{function.__name__}", function)
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = loader.path
        is_own = any(path.startswith(os.path.join(folder, "")) for folder in folders)
        if not is_own or "-packages" in path or "nil_bench_bridge" in path or path.startswith(os.path.dirname(os.__file__)):
            return usual(loader, name)
        instrumenter = Instrumenter(os.path.relpath(path).replace(os.sep, "/"))
        tree = ast.fix_missing_locations(instrumenter.visit(ast.parse(loader.get_data(path), path)))
        modules.append({"module": instrumenter.module, "constants": instrumenter.constants, "sites": instrumenter.sites})
        return compile(tree, path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign]

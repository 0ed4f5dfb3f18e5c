"""A hash of the code behind a result, which comments, docstrings and layout leave alone."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

ROOTS = {package: Path(str(files(package))) for package in ("dialsumm", "dialsumm_eval")}
# These only bring settings and dialogues, which are hashed themselves, or store a result.
NO_RULES = tuple(f"dialsumm.{x}." for x in ("config", "data.splits", "io", "storage", "errors"))


@cache
def code_digest(module: str) -> str:
    """Of a module and of all ours that it imports, however indirectly."""
    trees, unread = dict[str, str](), {module}
    while unread:
        name = unread.pop()
        tree = ast.parse(_source(name).read_bytes())
        trees[name] = ast.dump(_WithoutDocstrings().visit(tree))
        unread |= {x for x in _imports(tree) if not f"{x}.".startswith(NO_RULES)} - trees.keys()
    return hashlib.sha256(repr(sorted(trees.items())).encode()).hexdigest()


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name.split(".")[0] in ROOTS)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] in ROOTS:
            for name in (f"{node.module}.{each.name}" for each in node.names):
                yield name if _source(name).exists() else str(node.module)


def _source(module: str) -> Path:
    package, *rest = module.split(".")
    path = ROOTS[package].joinpath(*rest)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

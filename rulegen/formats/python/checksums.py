"""How an edit to an emitted module is noticed. Stored files hold these, so they are format."""

import ast
import re
import zlib


def source_checksum(source: str) -> str:
    """A hash of the rules' source that a formatter leaves alone. The module repeats this sum."""
    bare = re.sub(r"[\s(),]", "", source)
    return f"{zlib.crc32(bare.encode()):08x}"


def statement_checksum(statement: ast.stmt) -> str:
    """A hash of what a statement does, whatever its layout, docstrings and Python version."""
    parts: list[object] = []
    waiting: list[object] = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Constant):
            parts.append(node.value)
        elif isinstance(node, ast.AST):
            parts.append(type(node).__name__)
            fields = sorted(ast.iter_fields(node))
            waiting += [[name, value] for name, value in fields if value not in (None, [])]
        elif isinstance(node, list):
            kept = [item for item in node if not is_docstring(item)]
            parts.append(len(kept))
            waiting += kept
        else:
            parts.append(node)
    return f"{zlib.crc32(ascii(parts).encode()) >> 8:06x}"


def is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

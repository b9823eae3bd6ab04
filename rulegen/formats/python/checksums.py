"""How an edit to an emitted module is noticed. Stored files hold these, so they are format."""

import ast
import re
import zlib

from rulegen.formats.parsing import LONG_TEXT

# Other fields count only when they are set, so one that a later Python adds changes no checksum.
_HASHED_AT_ZERO = frozenset({"is_async", "level", "simple"})


def source_checksum(source: str) -> str:
    """A hash of the rules' source that a formatter leaves alone. The module repeats this sum."""
    bare = re.sub(r"[\s(),]", "", source)
    return f"{zlib.crc32(bare.encode()):08x}"


def function_span(text: str, name: str) -> tuple[int, int]:
    """Where a function starts, and where the next one does; empty unless there are both."""
    start = f"\n{text}".find(f"\ndef {name}(")
    end = text.find("\ndef ", start) + 1
    return (start, end) if 0 <= start < end else (0, 0)


def causes_checksum(text: str) -> str | None:
    """A hash of the very text of a long `_causes`, which spares a reader the parsing of it."""
    causes = text[slice(*function_span(text, "_causes"))].encode(errors="replace")
    return f"causes {zlib.crc32(causes):08x}" if len(causes) >= LONG_TEXT else None


def python_edits(text: str) -> tuple[bool, bool]:
    """Whether a module has comments of its own outside `decide`, and whether that was changed."""
    decide = text[slice(*function_span(text, "decide"))]
    stored = re.findall(r"""(?m)^ +["'](?:counted_on|written_as)["']: ["'](\w+)""", text)
    comments = re.findall(r"(?m)^#(?! What the rules carry beside their logic)", text)
    return bool(comments), bool(decide and stored and source_checksum(decide) != stored[-1])


def lazy_field_checksum(statement: ast.stmt) -> str:
    """The checksum in files that rulegen 0.1.0 wrote on Python 3.15, which hashed `is_lazy` too."""
    return _checksum(statement, _HASHED_AT_ZERO | {"is_lazy"})


def statement_checksum(statement: ast.stmt) -> str:
    """A hash of what a statement does, whatever its layout, docstrings and Python version."""
    return _checksum(statement, _HASHED_AT_ZERO)


def _checksum(statement: ast.stmt, hashed_at_zero: frozenset[str]) -> str:
    parts: list[object] = []
    waiting: list[object] = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.AST):
            if isinstance(node, ast.Constant):
                parts.append(node.value)
                continue
            parts.append(type(node).__name__)
            for name in sorted(node._fields):
                if (value := getattr(node, name, None)) or name in hashed_at_zero:
                    waiting += name, value, 2  # As the list of these two is hashed.
        elif isinstance(node, list):
            kept = [item for item in node if not is_docstring(item)]
            parts.append(len(kept))
            waiting += kept
        else:
            parts.append(node)
    return f"{zlib.crc32(ascii(parts).encode()) >> 8:06x}"


def is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

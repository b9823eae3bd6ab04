"""A rule base from an emitted Python module, which is read and never run.

The logic comes from the code of `decide`, so an edit there is honoured. An edit anywhere else
could change answers unseen, and is refused.
"""

import ast
import copy
from collections import Counter
from typing import Any

from rulegen.formats.metadata import Metadata, from_json
from rulegen.formats.parsing import Source
from rulegen.formats.python.checksums import (
    is_docstring,
    lazy_field_checksum,
    python_edits,
    statement_checksum,
)
from rulegen.formats.python.statements import read_decide
from rulegen.formats.python.syntax import has_causes_as_written, parse_module
from rulegen.model import RuleBase
from rulegen.process_settings import WARNINGS_IGNORED

_MAIN_GUARD = statement_checksum(ast.parse('if __name__ == "__main__": main()').body[0])
_CAUSES = statement_checksum(
    ast.parse("def _causes(row: Mapping[str, Any]) -> list[str]: pass").body[0]
)


def parse_python(text: str, source: str | None = None) -> RuleBase:
    """The rule base in a module that rulegen wrote, with any edits made to its rules."""
    located = Source(text, source)
    with WARNINGS_IGNORED:  # Python remarks on odd escapes as it parses.
        statements = [each for each in parse_module(located).body if not is_docstring(each)]
        about, metadata = _metadata(located, statements)
        decide = _checked_support(located, statements, about)
        defined = {each.name for each in statements if isinstance(each, ast.FunctionDef)}
        defined |= {n.name for s in statements if isinstance(s, ast.ImportFrom) for n in s.names}
        with located.locating(decide.lineno):
            return read_decide(located, decide, defined, metadata, about["format"])


def _is_about(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.AnnAssign) and getattr(statement.target, "id", "") == "ABOUT"


def _is_causes(statement: ast.stmt) -> bool:
    """Whether it defines that function, and runs nothing in doing so."""
    if not isinstance(statement, ast.FunctionDef):
        return False
    heading = copy.replace(statement, body=[ast.Pass()])
    return statement_checksum(heading) == _CAUSES


def _metadata(source: Source, statements: list[Any]) -> tuple[dict[str, Any], Metadata]:
    assignment = next(filter(_is_about, statements), None)
    if assignment is None:
        raise source.error_at(1, None, "rulegen reads only Python that it wrote; this has no ABOUT")
    try:
        about = ast.literal_eval(assignment.value)
    except OverflowError, RecursionError, TypeError, ValueError:
        raise source.error_at(assignment.lineno, None, "ABOUT must hold plain values") from None
    with source.locating(assignment.lineno):
        return about, from_json(about)


def _checked_support(
    source: Source, statements: list[ast.stmt], about: dict[str, Any]
) -> ast.FunctionDef:
    """The function `decide`, once all other code is known to be as it was written."""
    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    decide = next((f for f in functions if f.name == "decide" and not f.decorator_list), None)
    description = next(filter(_is_about, statements))
    stored = about.get("support")
    spare = 0
    expected = Counter(map(str, [*stored, _MAIN_GUARD] if isinstance(stored, list) else []))
    # Replacing a threshold everywhere reaches `_causes` too, which no longer runs after an edit.
    is_excused = has_causes_as_written(source) or python_edits(source.text)[1]
    for statement in statements:
        if is_excused and _is_causes(statement) and not expected[statement_checksum(statement)]:
            spare = 1
        elif statement is not decide and statement is not description:
            checksum = statement_checksum(statement)
            if not expected[checksum]:
                checksum = lazy_field_checksum(statement)
            expected[checksum] -= 1
            if expected[checksum] < 0:
                problem = "this code was added or changed; rulegen follows edits only in `decide`"
                raise source.error_at(statement.lineno, None, problem)
    if decide is None or len(set(+expected) - {_MAIN_GUARD}) > spare:
        raise source.error_at_end("code that rulegen wrote has been removed from this file")
    return decide

"""The grammar of `decide`, and Python's own reading of the module around it."""

import ast
import re

from rulegen.formats.grammar import PLAIN_VALUE, Grammar, PlainTests
from rulegen.formats.parsing import Source
from rulegen.formats.python.checksums import causes_checksum, function_span

SHAPE = 'a rule here reads `if test and test: return "name", outcome`'

_NAME = r"[^\W\d]\w*+"
_BARE_TEST = (
    rf"(?:{PLAIN_VALUE} <=? )?{_NAME} (?:(?:[<>!=]=|[<>]) {PLAIN_VALUE}"
    rf"|(?:not )?in \{{{PLAIN_VALUE}(?:, {PLAIN_VALUE})*+(?:, None)?+\}})"
)
_TEST = rf"{_BARE_TEST}|\({_BARE_TEST} or isnan\({_NAME}\)\)"
GRAMMAR = Grammar(
    "python.lark",
    {},
    lambda previous, token, fitting: f"rulegen cannot read this as a rule; {SHAPE}",
    plain_tests=PlainTests(_TEST, r"\s+and\s+", r"\s+and\s|\s*[:)]"),
)
_PLAIN_RULE = (
    rf"(?m)^    if (\(\n {{8}})?(?:(?:{_TEST})(?:(?(1)\n {{8}}| )and (?=\S)|(?=[:\n])))++"
    r"(?(1)\n    \)):"
    rf"\n {{8}}return {PLAIN_VALUE}, {PLAIN_VALUE}$"
)


def has_causes_as_written(source: Source) -> bool:
    return (mark := causes_checksum(source.text)) is not None and mark in source.text


def parse_module(source: Source) -> ast.Module:
    """Python's tree of a module, in which a plain rule of `decide` is only an `if` on its lines.

    That shows the layout, and the tree of the tests would take more memory than all else. So
    would that of a long `_causes`, which has no body here if it is as it was written.
    """
    text = source.text
    if has_causes_as_written(source):
        start, end = function_span(text, "_causes")
        start = text.index("\n", start)
        text = text[:start] + " pass" + "\n" * text.count("\n", start, end) + text[end:]
    start, end = function_span(text, "decide")
    # Python refuses these characters wherever they stand.
    if source.is_long and not re.search("[\0\ud800-\udfff]", text):
        text = text[:start] + re.sub(_PLAIN_RULE, _outline, text[start:end]) + text[end:]
    try:
        return ast.parse(text)
    except SyntaxError as error:
        problem = f"this is not valid Python: {error.msg}"
        raise source.error_at(error.lineno or 1, max(error.offset or 1, 1), problem) from None
    except MemoryError, RecursionError:
        raise source.error_at(1, 1, "this code nests too deeply for Python") from None
    except ValueError as error:
        raise source.error_at(1, 1, f"this is not valid Python: {error}") from None


def _outline(rule: re.Match[str]) -> str:
    return "    if _:" + "\n" * rule[0].count("\n") + "        pass"

"""The grammar of the rule language, and advice on the usual typing mistakes."""

from rulegen.formats.dsl.printer import KEYWORDS, RESERVED
from rulegen.formats.grammar import PLAIN_VALUE, Grammar, PlainTests
from rulegen.formats.parsing import Token
from rulegen.limits import MAX_COLUMNS, MAX_RULES
from rulegen.model import Function
from rulegen.phrases import listing

_KINDS = "NUMBER, CATEGORY, BOOLEAN, DATE or TIMESTAMP"
_WORDS = {
    "BEFORE_POINTS": "",
    "CONTAINS": "",
    "ENDS": "",
    "FIXED": "",
    "FUNCTION": "",
    "MONOTONE": "",
    "STARTS": "",
    "UNIT": "",
    "COMPARISON": "a comparison",
    "ELLIPSIS": "",
    "FINGERPRINT": "a fingerprint",
    "JSON": "a JSON object",
    "MOMENT": "a date",
    "MORE_TEXTS": "",
    "NUMERAL": "a number",
    "POSITIVE": "",
    "QUOTED_NAME": "a name",
    "SIGN": "",
    "TIMES": "",
    "TEXT": "text in quotes",
    "TRUTH": "TRUE/FALSE",
    "WORD": "a name",
    "&": "join tests with AND",
    "!": "write != or NOT",
    "\u2013": "it is a dash; type a plain minus sign",
    "\u200b": "it is an invisible space; delete it",
    "%": "write a share as a plain number, such as 0.3",
    ";": "a statement needs nothing at its end",
}


def _hint(previous: Token | None, token: Token, fitting: set[str]) -> str | None:
    before = previous.type if previous else ""
    if token == ":" and previous and before in KEYWORDS:
        return f"{previous.upper()} is a keyword; as the name of a rule it goes in backticks"
    if token == "," and before == "NUMERAL":
        return "write numbers with a decimal point and no separators, and join tests with AND"
    if token.type == "IF" and before == "ELSE":
        return "there is no ELSE IF; rules are tried in order, so start a new rule with IF"
    if token.type == "COMPARISON" and before == "COMPARISON":
        return "a comparison is one of <, <=, >, >=, = and !="
    if token.type == "LPAR" and before == "WORD" and "TIMES" in fitting:
        return f"the functions are {listing(list(Function), most=len(Function))}"
    if token == "/" and ("PREDICT" in fitting or before == "TIMES"):
        return "a comment starts with #"
    if token.type == "IN" and before == "WORD" and "THEN" in fitting:
        return "NOT goes after the input's name, as in job NOT IN (...)"
    if token == "=" and before == "WORD" and "BECAUSE" in fitting:
        return "only the outcome follows THEN, without the target's name"
    if token.type == "COMPARISON" and "TIMES" in fitting:
        return "a test has no value; name one with LET x = IF test THEN TRUE ELSE FALSE"
    if token == "-" and "PREDICT" in fitting:
        return "a comment starts with #"
    if previous and before == "TEXT" and previous.end_pos == token.start_pos and token.isalnum():
        return "a quote is left open earlier on this line"
    if before == "MONOTONE" and fitting == {"WORD"}:
        return "expected UP or DOWN"
    if before == "TEST" and fitting == {"COLON", "TEXT"}:
        return 'a test reads TEST "its name": input = value EXPECT target = value'
    if before == "END" and fitting == {"COLON"}:
        return "END closes a block such as LET risk = POINTS 0, and none is open"
    if before == "LET" and fitting == {"COLON"}:
        return "a list of rules in a LET ends with ELSE, and POINTS with END"
    if {"IF", "PINNED"} <= fitting and fitting.isdisjoint({"PREDICT", "TEXT"}):
        closing = "ELSE of this LET" if "ELSE" in fitting else "END of these POINTS"
        return f"expected the next rule, or the {closing}"
    if "QUOTED_NAME" in fitting:
        return _name_hint(token, fitting)
    if "CATEGORY" in fitting:
        spaced = "; a name with spaces goes in backticks" if token.type == "WORD" else ""
        return f"expected {_KINDS}{spaced}"
    if token.type == "WORD" and before in ("LPAR", "COMMA"):
        return "text goes in quotes"
    if token.type == before == "WORD" and "COMPARISON" in fitting and "THEN" in fitting:
        return "expected a comparison, IN, IS, AND or THEN; a name with spaces goes in backticks"
    if fitting == {"COLON"}:
        return "expected PREDICT, INPUT, LET, IF, ELSE, TEST, or a colon after a rule's name"
    return None


def _name_hint(token: Token, fitting: set[str]) -> str | None:
    """Where a name fits, so do the keywords that can be one, and listing them would mislead."""
    if "PREDICT" in fitting:
        return "expected the next rule, an INPUT or the ELSE"
    wanted = "an input's name or a value" if "NUMERAL" in fitting else "a name"
    as_name = f" (as a name, {token} goes in backticks)" if token.type in RESERVED else ""
    return f"expected {wanted}{as_name}"


_OPENERS = {"IF": ("rules", MAX_RULES), "INPUT": ("inputs", MAX_COLUMNS)}
_NAME = r'(?:[^\W\d]\w*+|`[^`"\\\n]*+`)'
_TEST = (
    rf"(?:{PLAIN_VALUE} <=? )?{_NAME} (?:(?:[<>!]=|[<>=]) {PLAIN_VALUE}"
    rf"|(?:NOT )?IN \({PLAIN_VALUE}(?:, {PLAIN_VALUE})*+\)|IS (?:NOT )?MISSING)"
)
_PLAIN_TESTS = PlainTests(
    rf"{_TEST}|\({_TEST} OR {_NAME} IS MISSING\)", r"\s+AND\s+", r"\s+(?:AND|THEN)\s"
)
GRAMMAR = Grammar("dsl.lark", _WORDS, _hint, _OPENERS, _PLAIN_TESTS)

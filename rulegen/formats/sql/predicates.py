"""SQL's three-valued logic, as trees that say just where a condition is true."""

import operator
from dataclasses import dataclass, replace
from typing import Any

from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.operands import Constant, Operand, Read, Sum, operand
from rulegen.formats.sql.syntax import COALESCING, Node, unspell
from rulegen.model import Kind

_CONDITIONS = ("conjunction", "disjunction", "negated", "comparison", "between", "among", "is")
_SPELLINGS = {"==": "=", "!=": "<>"}
_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_COMPARE = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True, slots=True)
class Test:
    """A comparison, which `=` and `<>` make with a list; or else "null" or "not null"."""

    node: Node
    subject: Read | Sum
    operator: str
    constants: tuple[Constant, ...] = ()


@dataclass(frozen=True, slots=True)
class Junction:
    """AND if `is_all`, else OR. A part is a junction, a `Not`, a bool or a test of some kind."""

    is_all: bool
    parts: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Not:
    """Wherever the part does not hold, which takes in where SQL would say NULL."""

    part: Any


@dataclass(frozen=True, slots=True)
class Branch:
    """A WHEN or an ELSE. Its result is a value, or the branches of a nested CASE."""

    node: Node
    test: Any
    result: Constant | Read | Sum | tuple[Branch, ...]


def _is_truth(node: Node) -> bool:
    return node.kind == "constant" and isinstance(node.detail, bool)


def _is_condition(node: Node) -> bool:
    is_cast = (node.kind, node.detail) == ("cast", "boolean")
    return (node.parts[0] if is_cast else node).kind in _CONDITIONS


def _with_default(case: Node) -> Node:
    has_subject, has_default = case.detail
    null = Node("constant", None, (), case.token)
    return (
        case if has_default else Node("case", (has_subject, True), (*case.parts, null), case.token)
    )


def _case_outermost(node: Node) -> Node:
    """A CASE with the CAST or COALESCE that stood around it moved onto each of its results."""
    # ISNULL would cut its constant to the length of the results.
    is_filling = node.kind == "call" and node.detail in COALESCING and node.detail != "isnull"
    if not (node.kind == "cast" or is_filling) or not node.parts:
        return node
    inner = _case_outermost(node.parts[0])
    if inner.kind != "case":
        return node
    case = _with_default(inner)
    parts = [*case.parts]
    for at in (*range(case.detail[0] + 1, len(parts), 2), -1):
        parts[at] = replace(node, parts=(parts[at], *node.parts[1:]))
    return replace(case, parts=tuple(parts))


class Translator:
    """Turns an expression into branches, and keeps each test and result that it meets."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.tests: list[Test] = []
        self.results: list[Operand] = []

    def branches(self, node: Node) -> tuple[Branch, ...]:
        """The branches of a CASE, or of a plain value. The last one always applies."""
        node = _case_outermost(node)
        if node.kind != "case":
            return (Branch(node, True, self._result(node)),)
        has_subject = node.detail[0]
        *pairs, default = _with_default(node).parts[has_subject:]
        found = []
        for when, then in zip(pairs[::2], pairs[1::2], strict=True):
            test = (
                self._comparison(when, node.parts[0], "=", when, True)
                if has_subject
                else self._where(when, True)
            )
            found.append(Branch(when, test, self._result(then)))
        return (*found, Branch(default, True, self._result(default)))

    def _result(self, node: Node) -> Operand | tuple[Branch, ...]:
        if _case_outermost(node).kind == "case":
            return self.branches(node)
        self.results.append(operand(node, self.dialect))
        return self.results[-1]

    def _where(self, node: Node, truth: bool) -> Any:
        """Where a condition is TRUE or, if not `truth`, FALSE. It is neither where it is NULL."""
        parts, dialect = node.parts, self.dialect
        if any(unspell(each, node, dialect) for each in dialect.infinity_tests.values()):
            return not truth  # The test beside it decides, since rules read such text as a number.
        if truth and (column := unspell(dialect.number_test or "{}", node, dialect)):
            return self._test(node, operand(column, dialect), "not null")
        if node.kind == "cast" and _is_condition(node):
            return self._where(parts[0], truth)
        if (node.kind, node.detail, len(parts)) == ("call", "isnull", 1):
            return self._test(node, operand(parts[0], dialect), "null" if truth else "not null")
        if node.kind in ("conjunction", "disjunction"):
            is_all = (node.kind == "conjunction") == truth
            return Junction(is_all, tuple(self._where(part, truth) for part in parts))
        if node.kind == "negated":
            return self._where(parts[0], not truth)
        if node.kind == "comparison":
            if node.detail[0] == "<=>":
                return self._same(node, truth)
            return self._comparison(node, parts[0], node.detail[0], parts[1], truth)
        if node.kind == "between":
            inside = truth != node.detail
            sides = zip((">=", "<="), parts[1:], strict=True)
            tests = (self._comparison(node, parts[0], sign, side, inside) for sign, side in sides)
            return Junction(inside, tuple(tests))
        if node.kind == "among":
            return self._among(node, truth)
        if node.kind == "is":
            return self._is(node, truth)
        subject = operand(node, self.dialect)
        if isinstance(subject, Constant) and not isinstance(subject.value, str):
            return subject.value is not None and bool(subject.value) == truth
        # Where a number may stand for a condition, any but 0 is true.
        return self._test(node, subject, "<>" if truth else "=", Constant(node, False))

    def _test(self, node: Node, subject: Operand, sign: str, *constants: Constant) -> Test:
        if isinstance(subject, Constant):
            raise node.refusal("a test of a constant cannot become a rule; are the quotes right?")
        self.tests.append(Test(node, subject, sign, constants))
        return self.tests[-1]

    def _comparison(self, node: Node, left: Node, sign: str, right: Node, truth: bool) -> Any:
        sign = _SPELLINGS.get(sign, sign)
        sign = sign if truth else _OPPOSITE[sign]
        for condition, other_side in ((left, right), (right, left)):
            if _is_condition(condition) and _is_truth(other_side) and sign in ("=", "<>"):
                return self._where(condition, other_side.detail == (sign == "="))
        subject, other = operand(left, self.dialect), operand(right, self.dialect)
        if not isinstance(other, Constant):
            subject, other, sign = other, subject, _MIRRORED.get(sign, sign)
        if not isinstance(other, Constant):
            raise node.refusal(
                "a comparison of two columns cannot become a rule; text takes single quotes"
            )
        if other.value is None:
            return False
        if isinstance(subject, Constant) and subject.is_number and other.is_number:
            return _COMPARE[sign](subject.value, other.value)
        return self._test(node, subject, sign, other)

    def _among(self, node: Node, truth: bool) -> Any:
        truth_tests = (*self.dialect.truth_tests.items(), *self.dialect.other_truth_tests.items())
        for value, spelling in truth_tests:
            if (column := unspell(spelling, node, self.dialect)) and column.kind == "column":
                read = Read(column, Kind.BOOLEAN)
                return self._test(node, read, "=", Constant(node, value == truth))
        subject, *listed = (operand(part, self.dialect) for part in node.parts)
        constants = []
        for each in listed:
            if not isinstance(each, Constant):
                raise each.node.refusal("IN can become a rule only with a list of constants")
            constants += [each] * (each.value is not None)
        is_in = truth != node.detail
        if not constants or (not is_in and len(constants) < len(listed)):
            return False  # With a NULL in the list, nothing is known to be outside it.
        return self._test(node, subject, "=" if is_in else "<>", *constants)

    def _is(self, node: Node, truth: bool) -> Any:
        (subject, other), (negated, is_distinct) = node.parts, node.detail
        if _is_truth(other) and not is_distinct:
            found = self._where(subject, other.detail)
            return found if truth != negated else Not(found)
        return self._same(node, truth != negated)

    def _same(self, node: Node, truth: bool) -> Any:
        """The equality in which NULL is a value like any other."""
        left, right = node.parts
        for subject, other in ((left, right), (right, left)):
            found = None if _is_condition(other) else operand(other, self.dialect)
            if isinstance(found, Constant) and found.value is None:
                sign = "null" if truth else "not null"
                return self._test(node, operand(subject, self.dialect), sign)
        equal = self._comparison(node, left, "=", right, True)
        return equal if truth else Not(equal)

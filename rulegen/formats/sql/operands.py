"""SQL's values as the model's operands. A part that rules cannot compute becomes an input."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce

from rulegen.formats.parsing import shortened, too_many_digits
from rulegen.formats.sql.arithmetic import STATED, Number, common_type, result_type, type_of
from rulegen.formats.sql.collations import Collations, in_every_case
from rulegen.formats.sql.constants import EXACT_TYPE, as_value, is_word
from rulegen.formats.sql.inference import MOMENTS, TESTS, Kinds
from rulegen.formats.sql.inputs import Names
from rulegen.formats.sql.nodes import NULL, Literal, Node
from rulegen.formats.sql.tokens import Refusal
from rulegen.limits import MAX_TERMS
from rulegen.model import (
    ELSE,
    Arithmetic,
    Call,
    Constant,
    Formula,
    Function,
    Interval,
    Kind,
    Let,
    Member,
    Negation,
    Operand,
    Range,
    Rule,
    RuleList,
    Value,
)
from rulegen.model.expression_checks import NOUNS
from rulegen.model.operands import names_in
from rulegen.phrases import keyword

_MOST_REPEATED = 6  # In a LEAST, each value stands in for all the others.


@dataclass(slots=True)  # Not frozen, for speed, like a node.
class Term:
    """A value of SQL: a literal, which takes its kind from what it meets, or else an operand.

    `nulled` has the values that NULLIF takes out, and `fill` the one that COALESCE then puts in.
    They wait until the term is computed with, since a test can do without them.
    """

    node: Node
    operand: Operand
    kind: Kind
    number: Number = Number.UNKNOWN
    literal: Literal | None = None
    collation: str | None = None
    suffix: str = ""
    nulled: tuple[Value, ...] = ()
    fill: Value | None = None

    @property
    def is_null(self) -> bool:
        return self.literal == NULL


class Operands:
    """`define` gives a term for what needs rules of its own, or None for any other node.

    `stated` has the types that columns are known to have, by lower-case name.
    `present` has the inputs that the rule in hand has found not to be missing.
    """

    def __init__(
        self,
        collations: Collations,
        kinds: Kinds,
        names: Names,
        stated: Mapping[str, str],
        define: Callable[[Node], Term | None],
    ) -> None:
        self._collations, self._dialect = collations, collations.dialect
        self._kinds, self._names = kinds, names
        self._stated, self._define = stated, define
        self._cleaned: dict[tuple[Operand, tuple[Value, ...]], str] = {}
        self._terms: dict[Node, Term] = {}
        self.present: Collection[object] = ()

    def term(self, node: Node) -> Term:
        if node.kind == "constant":
            return self.computed_term(node)
        if node in self._terms:
            return self._terms[node]
        try:
            found = self.exact_term(node)
        except Refusal as why:
            if node.kind in ("fragment", "array") or node.detail in ("any", "all"):
                raise
            found = self.supplied(node, why)
        if not self.present and node.parts:  # BETWEEN and IN come back to their subject.
            self._terms[node] = found
        return found

    def supplied(self, node: Node, why: Refusal, name: str | None = None) -> Term:
        kind = self._kinds.of(node)
        name = self._names.supply(node, kind, why, name)
        is_count = node.kind == "opaque" and node.detail[0].startswith("count(")
        computed = Number.DECIMAL if self._dialect.has_decimals else Number.UNKNOWN
        number = STATED.get(self._stated.get(name.lower(), "integer" * is_count), computed)
        return Term(node, name, kind, number)

    def exact_term(self, node: Node) -> Term:
        return self._define(node) or self.computed_term(node)

    def computed_term(self, node: Node) -> Term:
        match node:
            case Node("constant", literal):
                kind, number = self._kinds.of(node), type_of(literal)
                return Term(node, Constant(0.0), kind, number, literal, literal.collation)
            case Node("column", column):
                declared = self._names.column(node)
                own = self._stated.get(column.name.lower(), "")
                stated = self._stated.get(declared.name.lower(), own)
                found = Term(node, declared.name, declared.kind, STATED.get(stated, Number.UNKNOWN))
                return replace(found, collation="binary") if stated == "text" else found
            case Node("named"):
                return self.exact_term(node)
            case Node("read", kind, (inner,)):
                return self._read(node, kind, self.term(inner))
            case Node("collate", name, (inner,)):
                return replace(self._of_kind(self.term(inner), Kind.CATEGORY), collation=name)
            case Node("suffixed", _, (inner,)):
                found = self._of_kind(self.term(inner), Kind.CATEGORY)
                return replace(found, suffix=found.suffix + self._dialect.text_suffix)
            case Node("nullif", _, (inner, *listed)):
                return self._nulling(node, self.term(inner), [*map(self.term, listed)])
            case Node("coalesce", _, parts):
                return self._filling(node, [*map(self.term, parts)])
            case Node("cast", name, (inner,)) if EXACT_TYPE.fullmatch(name):
                return self._cast(node, name, self._of_kind(self.term(inner), Kind.NUMBER))
            case Node("signed", sign, (inner,)):
                found = self._of_kind(self.term(inner), Kind.NUMBER)
                return found if sign == "+" else self._computed(node, found, Negation)
            case Node("call", "ABS" | "FLOOR" | "CEIL" as name, (inner,)):
                return self._function(node, name, self.term(inner))
            case Node("call", "MIN" | "MAX" | "LEAST" | "GREATEST" as name, parts):
                return self._extreme(node, name, [*map(self.term, parts)])
            case Node("scaled", scale, (inner,)):
                whole = self._number(self.exact_term(inner))
                quotient = Arithmetic((whole, Constant(float(scale))), "/")
                return Term(node, quotient, Kind.NUMBER, Number.DECIMAL)
            case Node("days", _, ends):
                return self._days(node, ends)
            case Node("sum" | "product", signs, parts) if {*signs} <= {*"+-*/"}:
                return self._arithmetic(node, signs, parts)
        raise node.refusal(f"rules cannot compute {_construct(node)}")

    def value(self, constant: Term, subject: Term) -> Value:
        """A literal as a value of what it meets."""
        literal, node, kind = constant.literal, constant.node, subject.kind
        assert literal is not None
        given = literal.value
        if (
            kind is Kind.NUMBER
            and type(given) is int
            and abs(given) >= 2**53
            and (subject.number is not Number.DOUBLE or given != float(given))
        ):
            raise node.refusal(
                too_many_digits(given)
                if self._collations.is_emitted
                else f"doubles cannot tell {given} from its neighbours"
            )
        value = None if given is None else as_value(literal, kind)
        if value is None:
            shown = shortened(given) if isinstance(given, str) else str(given).upper()
            hint = " in ISO form and UTC" if kind in MOMENTS else ""
            raise node.refusal(f"{shown.replace('NONE', 'NULL')} is not {NOUNS[kind]}{hint}")
        if isinstance(value, str) and not value.endswith(subject.suffix):
            raise node.refusal(f"this text must end in {subject.suffix}, as the column does")
        return value.removesuffix(subject.suffix) if isinstance(value, str) else value

    def values(self, node: Node, subject: Term, listed: Sequence[Term]) -> list[Value]:
        """All that the engine takes to be equal to one of some literals."""
        values = [self.value(each, subject) for each in listed]
        written = [each.collation for each in (subject, *listed)]
        is_text, is_column = subject.kind is Kind.CATEGORY, subject.node.kind == "column"
        if is_text and self._collations.ignores_case(node, written, is_column):
            return [each for value in values for each in in_every_case(str(value), node)]
        return values

    def operand(self, term: Term, like: Term | None = None) -> Operand:
        """A term to compute with, which is of the kind of `like` and has its suffix."""
        if term.literal:
            value = self.value(term, like or term)
            return self._constant(value, term.node)
        if term.suffix != (like.suffix if like else ""):
            raise term.node.refusal("rules cannot join texts")
        self._of_kind(term, (like or term).kind)
        found = (
            self._without(term) if isinstance(term.operand, str) or term.nulled else term.operand
        )
        if term.fill is None:
            return found
        return Call(Function.FILL, (found, self._constant(term.fill, term.node)))

    def _constant(self, value: Value, node: Node) -> Constant:
        if value == "":
            raise node.refusal("a value that rules compute cannot be the empty string")
        return Constant(value)

    def _without(self, term: Term) -> Operand:
        """The operand, missing just where SQL has NULL. An input's markers may see to that."""
        name, names = term.operand, self._names
        markers = names.declared[name].markers if isinstance(name, str) else ()
        is_present = name in self.present and term.fill is None
        if not {*markers} <= {*term.nulled} and not is_present:
            names.unmarked.setdefault(str(name), term.node)
        nulled = tuple(each for each in dict.fromkeys(term.nulled) if each not in markers)
        if nulled and (name, nulled) not in self._cleaned:
            rules = Rule("", (Member(name, nulled),), None), Rule(ELSE, (), Formula(name))
            wanted = f"{(*names_in(name), 'value')[0]}_or_null"
            self._cleaned[name, nulled] = self._list(wanted, rules, term.kind, term.node)
        return self._cleaned[name, nulled] if nulled else name

    def _list(self, wanted: str, rules: tuple[Rule, ...], kind: Kind, node: Node) -> str:
        name = self._names.new(wanted)
        self._names.define(Let(name, RuleList(rules), line=node.token.line), kind)
        return name

    def _of_kind(self, term: Term, kind: Kind) -> Term:
        if term.kind is not kind and not term.literal:
            called = repr(term.operand) if isinstance(term.operand, str) else "this"
            raise term.node.refusal(f"{called} is {NOUNS[term.kind]}, and not {NOUNS[kind]}")
        return term if term.kind is kind else replace(term, kind=kind)

    def _read(self, node: Node, kind: Kind, inner: Term) -> Term:
        if inner.literal:
            raise node.refusal("rules cannot compute this cast")
        if kind is Kind.DATE and inner.kind is Kind.TIMESTAMP and isinstance(inner.operand, str):
            raise node.refusal(
                f"this cuts off a time of day that counts elsewhere; if {inner.operand!r} has none,"
                f" give {keyword('types', {inner.operand: 'date'})}"
            )
        return replace(self._of_kind(inner, kind), node=node, number=Number.DOUBLE)

    def _cast(self, node: Node, name: str, inner: Term) -> Term:
        is_decimal = name.startswith(("numeric", "decimal")) and self._dialect.has_decimals
        if inner.number is Number.INTEGER:
            return replace(inner, number=Number.SHORT_DECIMAL) if is_decimal else inner
        if (
            name in ("numeric", "decimal")
            and self._dialect.exact_numeric
            and inner.number is not Number.DOUBLE
        ):
            return replace(inner, number=Number.DECIMAL)
        raise node.refusal(f"a cast to {name.split()[0].upper()} may round")

    def _nulling(self, node: Node, inner: Term, listed: Sequence[Term]) -> Term:
        if not all(each.literal and not each.is_null for each in listed):
            raise node.refusal("rules can compute NULLIF only with a constant")
        if inner.kind is Kind.NUMBER:  # A word, such as NaN, is no number in any case.
            listed = [each for each in listed if each.literal and not is_word(each.literal)]
        if not listed:
            return inner
        nulled = self.values(node, inner, listed)
        if inner.literal or inner.fill is not None:
            inner = replace(inner, operand=self.operand(inner, inner), literal=None, nulled=())
        return replace(inner, node=node, nulled=(*inner.nulled, *nulled), fill=None)

    def _common(self, node: Node, terms: Sequence[Term]) -> Term:
        """What a choice among terms is like."""
        first = next((each for each in terms if not each.literal), None)
        collations = {self._collations.named(each.collation) for each in terms} - {None}
        if len(collations) > 1:
            raise node.refusal("this has two collations")
        number = common_type((each.number for each in terms), self._dialect)
        kind, suffix = (first.kind, first.suffix) if first else (self._kinds.of(node), "")
        return Term(node, Constant(0.0), kind, number, None, next(iter(collations), None), suffix)

    def _filling(self, node: Node, terms: Sequence[Term]) -> Term:
        found = self._common(node, terms)
        *firsts, last = terms
        is_whole = all(each.number is Number.INTEGER for each in terms[1:])
        if (
            node.detail == "isnull"
            and found.kind is Kind.NUMBER
            and not is_whole
            and last.literal
            and last.literal.value % 1
            and terms[0].number is not Number.DOUBLE
        ):
            raise node.refusal("ISNULL gives its constant the type of the column")
        if last.literal and len(firsts) == 1 and not firsts[0].literal and firsts[0].fill is None:
            first = firsts[0]
            fill = self.value(last, found)
            return replace(found, operand=first.operand, nulled=first.nulled, fill=fill)
        operands = [self.operand(each, found) for each in (firsts if last.literal else terms)]
        operand = reduce(lambda one, other: Call(Function.FILL, (one, other)), operands)
        return replace(
            found, operand=operand, fill=self.value(last, found) if last.literal else None
        )

    def _number(self, term: Term) -> Operand:
        return self.operand(self._of_kind(term, Kind.NUMBER))

    def _computed(self, node: Node, inner: Term, make: Callable[[Operand], Operand]) -> Term:
        return Term(node, make(self._number(inner)), Kind.NUMBER, inner.number)

    def _function(self, node: Node, name: str, inner: Term) -> Term:
        if name == "ABS":
            return self._computed(node, inner, lambda x: Call(Function.ABS, (x,)))
        found = self._computed(node, inner, _ceiling if name == "CEIL" else _floor)
        # Engines differ in the type that they give it, but it is whole.
        if inner.number is not Number.DOUBLE or "CAST" in self._dialect.functions["FLOOR"]:
            return replace(found, number=Number.UNKNOWN)
        return found

    def _extreme(self, node: Node, name: str, terms: Sequence[Term]) -> Term:
        found = self._of_kind(self._common(node, terms), Kind.NUMBER)
        function = Function.MIN if name in ("MIN", "LEAST") else Function.MAX
        if name in ("MIN", "MAX"):
            return replace(found, operand=Call(function, tuple(map(self._number, terms))))
        # These pass over NULL.
        match sorted(terms, key=lambda each: bool(each.literal)):
            case [Term(literal=None) as inner, Term(literal=Literal()) as constant]:
                bound = self._number(constant)
                assert isinstance(bound, Constant)
                ends = [each for each in (inner.fill, bound.value) if isinstance(each, float)]
                operand = Call(function, (self._number(replace(inner, fill=None)), bound))
                fill = min(ends) if function is Function.MIN else max(ends)
                return replace(found, operand=operand, fill=fill)
        operands = [*map(self._number, terms)]
        if max(len(operands), len(names_in(*operands))) > _MOST_REPEATED:
            raise node.refusal(
                f"{name} passes over NULL, and has too many values to spell that out"
            )
        filled = (
            reduce(lambda a, b: Call(Function.FILL, (a, b)), [*operands[at:], *operands[:at]])
            for at in range(len(operands))
        )
        return replace(found, operand=Call(function, tuple(filled)))

    def _days(self, node: Node, ends: Sequence[Node]) -> Term:
        operands = []
        for each in ends:
            is_cut = (each.kind, each.detail) == ("read", Kind.DATE)
            end = self.term(each.parts[0] if is_cut else each)
            if end.literal:
                is_day = as_value(end.literal, Kind.DATE) is not None
                end = replace(end, kind=Kind.DATE if is_day else Kind.TIMESTAMP)
            if end.kind is Kind.TIMESTAMP and self._dialect.counts_elapsed_days and not is_cut:
                raise node.refusal(
                    "a time of day would change this; if there is none,"
                    ' give types={"COLUMN": "date"}'
                )
            is_moment = end.kind in MOMENTS
            operands.append(self.operand(end if is_moment else self._of_kind(end, Kind.DATE)))
        number = Number.DOUBLE if self._dialect.mixes_types else Number.INTEGER
        return Term(node, Call(Function.DAYS, tuple(operands)), Kind.NUMBER, number)

    def _arithmetic(self, node: Node, signs: Sequence[str], parts: Sequence[Node]) -> Term:
        dialect = self._dialect
        if (
            signs == ("-",)
            and dialect.subtracts_dates
            and all(self._kinds.of(part) is Kind.DATE for part in parts)
        ):
            return self._days(node, parts[::-1])
        if self._kinds.of(node) is not Kind.NUMBER or len(parts) > MAX_TERMS:
            raise node.refusal("rules cannot compute this")
        left = self._of_kind(self.term(parts[0]), Kind.NUMBER)
        for sign, part in zip(signs, parts[1:], strict=True):
            right = self._divisor(part) if sign == "/" else self.term(part)
            left = self._step(node, left, sign, self._of_kind(right, Kind.NUMBER))
        return left

    def _divisor(self, node: Node) -> Term:
        match node:
            case Node("nullif", _, (inner, Node("constant", Literal(0)))):
                return self.term(inner)
            case Node("read", Kind.NUMBER, (Node("nullif") as inner,)):
                return self._read(node, Kind.NUMBER, self._divisor(inner))
        found = self.term(node)
        if self._dialect.divides_by_zero and not (found.literal and found.literal.value):
            raise node.refusal(
                f"{self._dialect.title} gives infinity or NaN on division by zero, where rules"
                " give NULL; write the divisor as NULLIF(..., 0)"
            )
        return found

    def _step(self, node: Node, left: Term, sign: str, right: Term) -> Term:
        one, other = self._number(left), self._number(right)
        if sign == "*" and (scaled := _scaled(left, one, right) or _scaled(right, other, left)):
            return Term(node, scaled, Kind.NUMBER, Number.DECIMAL)
        number = result_type(node, left.number, sign, right.number, self._dialect)
        is_cast = Number.DOUBLE in (left.number, right.number)
        if self._dialect.has_decimals and not (
            is_cast or (sign == "/" and self._dialect.divides_by_zero)
        ):
            unknown = (
                x for side, x in ((left, one), (right, other)) if side.number is Number.UNKNOWN
            )
            self._names.assumed_exact.update(dict.fromkeys(names_in(*unknown)))
        found: Operand = Arithmetic((one, other), sign)
        if (
            isinstance(one, Arithmetic)
            and one.is_product == (sign in "*/")
            and len(one.operands) < MAX_TERMS
        ):
            found = Arithmetic((*one.operands, other), one.operators + sign)
        if sign == "/" and number is Number.INTEGER:
            negative = Range(found, Interval(high=0.0, high_closed=False))
            rules = (
                Rule("", (negative,), Formula(_ceiling(found))),
                Rule(ELSE, (), Formula(_floor(found))),
            )
            found = self._list("quotient", rules, Kind.NUMBER, node)
        return Term(node, found, Kind.NUMBER, number)


def _scaled(whole: Term, operand: Operand, factor: Term) -> Operand | None:
    """An integer times a decimal constant, with one rounding, which gives the nearest double."""
    if (
        whole.number is not Number.INTEGER
        or factor.number is not Number.DECIMAL
        or not factor.literal
    ):
        return None
    ratio = Fraction(repr(factor.literal.value)).as_integer_ratio()
    is_short = max(map(abs, ratio)) <= 10**6  # Else the product could pass 15 digits.
    return Arithmetic((operand, *(Constant(float(x)) for x in ratio)), "*/") if is_short else None


def _floor(operand: Operand) -> Operand:
    return Call(Function.FLOOR, (operand,))


def _ceiling(operand: Operand) -> Operand:
    return Negation(_floor(Negation(operand)))


def _construct(node: Node) -> str:
    match node:
        case Node("call", name):
            return f"the function {name.upper()}"
        case Node("cast", name):
            return f"this cast to {name.split()[0].upper()}"
        case Node("sum" | "product", signs):
            return f"the operator {next(each for each in signs if each not in '+-*/').upper()}"
        case Node("opaque" | "fragment"):
            return shortened(" ".join(node.token.split()))
    return "a test of this form" if node.kind in TESTS else "this"

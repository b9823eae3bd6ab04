"""Building nodes and tests so that equal ones are built once.

That is why the work grows with a file and not with the paths through it, and how two files are
seen to agree whatever they call a value. Every rewriting here is exact in float64.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from rulegen.analysis.prover.nodes import (
    FALSE,
    TRUE,
    Affix,
    Choice,
    Column,
    First,
    Fixed,
    Flag,
    Literal,
    Node,
    Operation,
    Reading,
    Test,
    Total,
    operated,
)
from rulegen.analysis.prover.search import Undecided
from rulegen.model import Input, Interval, Kind, Member, Missing, Place, Range, Substring, Value
from rulegen.model.rules import kind_of
from rulegen.phrases import keyword

MAX_NODES = 200_000
_MOST_FLATTENED = 20  # Each value takes a rule, whether or not anything tests for it.

_ABOVE_ZERO = Range("", Interval(low=0.0))
_BELOW_ZERO = Range("", Interval(high=0.0, high_closed=False))


class Graph:
    """Nodes, and for some the `definitions`: sets of literals that never hold together."""

    def __init__(self) -> None:
        self.nodes: list[Node] = [Flag(True)]
        self.kinds: list[Kind | None] = [None]
        self.definitions: dict[int, list[Sequence[Literal]]] = defaultdict(list)
        self.declared: dict[str, list[Input]] = defaultdict(list)
        self.examples: dict[str, Value] = {}
        self.revisions: dict[int, tuple[int, int]] = {}
        self._numbers: dict[tuple[type, Node, Kind | None], int] = {}
        self._undefined: list[tuple[int, Callable[[], Literal]]] = []

    def _add(self, node: Node, kind: Kind | None = None) -> int:
        # Nodes are tuples, so two of different types can be equal.
        number = self._numbers.setdefault((type(node), node, kind), len(self.nodes))
        if number == len(self.nodes):
            if number > MAX_NODES:
                raise Undecided(f"the rules come to more than {MAX_NODES:,} values and tests")
            self.nodes.append(node)
            self.kinds.append(kind)
        return number

    def reading(self, declared: Input) -> int:
        name, alike = declared.name, self.declared[declared.name]
        if alike and alike[0].kind is not declared.kind:
            raise Undecided(
                f"{name} is a {alike[0].kind} in one and a {declared.kind} in the other; "
                f"{keyword('types', {name: 'TYPE'})} sets its type in hand-written SQL"
            )
        alike.append(declared)
        column = self._add(Column(name), declared.kind)
        return self._add(Reading(column, frozenset(declared.markers)), declared.kind)

    def fixed(self, value: Value | None) -> int:
        kind = Kind.NUMBER if isinstance(value, float) else kind_of(value)
        return self._add(Fixed(value), kind)

    def operation(self, operator: str, *operands: int) -> int:
        """A number, in one spelling for `a - b` and `-(b - a)`, or for `2 * a` and `a * 2`."""
        nodes = [self.nodes[each] for each in operands]
        values = [node.value for node in nodes if isinstance(node, Fixed)]
        if len(values) == len(nodes) or None in values:
            return self.fixed(None if None in values else operated(operator, values))
        if operator in ("MIN", "MAX", "SAME"):
            return self._operation(operator, *sorted(operands))
        if operator not in ("+", "-", "*", "/", "NEGATIVE", "ABS"):
            return self._operation(operator, *operands)
        signed = [self._unsigned(each) for each in operands]
        if operator in ("-", "NEGATIVE"):
            signed[-1] = signed[-1][0], not signed[-1][1]
        if operator == "ABS":
            return self._operation(operator, signed[0][0])
        if operator == "NEGATIVE":
            return self._signed(*signed[0])
        (first, is_negative), (second, is_too) = signed if operator == "/" else sorted(signed)
        if operator in "+-":
            found = self._operation("+" if is_negative == is_too else "-", first, second)
            return self._signed(found, is_negative)
        if (one := self.fixed(1.0)) == second or (one == first and operator == "*"):
            return self._signed(first if one == second else second, is_negative != is_too)
        return self._signed(self._operation(operator, first, second), is_negative != is_too)

    def _operation(self, operator: str, *operands: int) -> int:
        return self._add(Operation(operator, operands), Kind.NUMBER)

    def _unsigned(self, number: int) -> tuple[int, bool]:
        match self.nodes[number]:
            case Operation("NEGATIVE", (inner,)):
                return inner, True
            case Fixed(float() | int() as value) if value < 0:
                return self.fixed(-value), True
        return number, False

    def _signed(self, number: int, is_negative: bool) -> int:
        return self._operation("NEGATIVE", number) if is_negative else number

    def filled(self, value: int, other: int) -> int:
        match self.nodes[value], self.nodes[other]:
            case Fixed(constant), _:
                return other if constant is None else value
            case _, Fixed() if self.kinds[other] is Kind.NUMBER:
                return self._operation("FILL", value, other)
        return self.choice([[~self.missing(value)], []], [value, other])

    def choice(self, rules: Sequence[Iterable[Literal]], outcomes: Sequence[int]) -> int:
        """The outcome of the first rule whose literals all hold. The last rule has none."""
        live: list[list[Literal]] = []
        cells: dict[int, int] = defaultdict(int)
        for literals, outcome in zip(rules, outcomes, strict=True):
            if FALSE not in (tests := _open(literals)):
                cells[outcome] |= 1 << len(live)
                live.append(tests)
                if not tests:
                    break
        if len(cells) == 1:
            return next(iter(cells))
        first = self._add(First(tuple(map(frozenset, live))))
        if first not in self.definitions:
            for index, tests in enumerate(live[:-1]):
                self.definitions[first] += [
                    (~Literal(first, (2 << index) - 1), *tests),
                    *((Literal(first, 1 << index), ~test) for test in tests),
                ]
        kind = next(filter(None, (self.kinds[outcome] for outcome in cells)), None)
        choice = Choice(first, tuple(cells.items()))
        return self._flattened(choice) or self._add(choice, kind)

    def _flattened(self, choice: Choice) -> int | None:
        """A list that hands on other lists' few constants, as one with a rule for each of them.

        Its values are then cells of one axis, so the search knows that it has exactly one.
        """
        givers: dict[int, list[Sequence[Literal]]] = defaultdict(list)
        for outcome, own in choice.outcomes:
            decides = Literal(choice.first, own)
            match self.nodes[outcome]:
                case Fixed():
                    givers[outcome].append([decides])
                case Choice(first, inner) as handed if self._is_flat(handed):
                    for value, cells in inner:
                        givers[value].append([decides, Literal(first, cells)])
                case _:
                    return None
        if self._is_flat(choice) or len(givers) > _MOST_FLATTENED:
            return None
        values = sorted(givers)
        rules = [[self.any_of(map(self.all_of, givers[value]))] for value in values[:-1]]
        return self.choice([*rules, []], values)

    def total(self, start: int, points: Iterable[tuple[Literal, int]]) -> int:
        merged: Counter[Literal] = Counter()
        for literal, count in points:
            merged[literal] += count
        start += merged.pop(TRUE, 0)
        open_points = tuple(each for each in merged.items() if each[1] and each[0] != FALSE)
        if not open_points:
            return self.fixed(float(start))
        return self._add(Total(start, open_points, frozenset(open_points)), Kind.NUMBER)

    def revise(self, old: int, new: int) -> None:
        """Note that one total is another plus a change, which bounds it far more tightly."""
        if old < new and (change := self._change(old, new)) is not None:
            self.revisions[new] = old, change

    def _change(self, old: int, new: int) -> int | None:
        match self.nodes[old], self.nodes[new]:
            case Total(start, points), Total(new_start, new_points):
                taken_back = ((literal, -count) for literal, count in points)
                return self.total(new_start - start, [*new_points, *taken_back])
        return None

    def all_of(self, literals: Iterable[Literal]) -> Literal:
        tests = _open(literals)
        if FALSE in tests or len(tests) < 2:
            return FALSE if FALSE in tests else next(iter(tests), TRUE)
        flag = Literal(self._add(Flag(frozenset(tests))), 2)
        if flag.node not in self.definitions:
            self.definitions[flag.node] = [(~flag, *tests), *((flag, ~each) for each in tests)]
        return flag

    def any_of(self, literals: Iterable[Literal]) -> Literal:
        return ~self.all_of(~literal for literal in literals)

    def _later(self, key: object, meaning: Callable[[], Literal]) -> Literal:
        """A flag that `finish` defines, since a chain of lists is too long for recursion."""
        count = len(self.nodes)
        if (flag := self._add(Flag(key))) == count:
            self._undefined.append((flag, meaning))
        return Literal(flag, 2)

    def finish(self) -> None:
        while self._undefined:
            number, meaning = self._undefined.pop()
            flag, meant = Literal(number, 2), meaning()
            self.definitions[number] = [(flag, ~meant), (~flag, meant)]

    def missing(self, number: int) -> Literal:
        return self.test(number, Missing(""), or_missing=True)

    def equal_to(self, number: int, value: Value | None) -> Literal:
        return self.missing(number) if value is None else self.test(number, Member("", (value,)))

    def test(self, number: int, test: Test, or_missing: bool = False) -> Literal:
        """Whether a value passes a test. A missing one does just if `or_missing`."""
        while True:
            match self.nodes[number]:
                case Operation("NEGATIVE", (number,)):
                    test = _mirrored(test)
                case Operation("FILL", (number, other)):
                    or_missing = self.test(other, test) == TRUE
                case _:
                    break
        match self.nodes[number], test:
            case Fixed(value), _:
                return TRUE if (or_missing if value is None else test.accepts(value)) else FALSE
            case Choice() as choice, _:
                passes = partial(self.test, test=test, or_missing=or_missing)
                return self._by_outcome(choice, (number, test, or_missing), passes)
            case Reading(), Substring(_, place, text):
                part = text if place is Place.ANYWHERE else ""
                return Literal(self._add(Affix(number, place, part)), test, or_missing)
            case Reading(column, markers), _:
                return Literal(column, test, or_missing, markers)
        return Literal(number, test, or_missing)

    def _by_outcome(self, choice: Choice, key: object, holds: Callable[[int], Literal]) -> Literal:
        """Whether something holds of whichever outcome a list gives."""

        def meaning() -> Literal:
            cells: dict[Literal, int] = defaultdict(int)
            for outcome, own in choice.outcomes:
                cells[holds(outcome)] |= own
            if len(cells) == 1:
                return next(iter(cells))
            return self.any_of(self.all_of([Literal(choice.first, cells[h]), h]) for h in cells)

        return meaning() if self._is_flat(choice) else self._later(key, meaning)

    def _is_flat(self, choice: Choice) -> bool:
        return all(isinstance(self.nodes[outcome], Fixed) for outcome, _ in choice.outcomes)

    def comparison(self, left: int, operator: str, right: int) -> Literal:
        if operator in ("<", "<="):
            return self.comparison(right, operator.replace("<", ">"), left)
        present = [~self.missing(left), ~self.missing(right)]
        if operator in ("=", "!="):
            differ = self.differ(left, right)
            return self.all_of([*present, differ if operator == "!=" else ~differ])
        if operator == ">=":
            return self.all_of([*present, ~self.comparison(right, ">", left)])
        match self.nodes[left], self.nodes[right]:
            case (Fixed(None), _) | (_, Fixed(None)):
                return FALSE
            case Fixed(value), _:
                return self.test(right, Range("", Interval(high=value, high_closed=False)))
            case _, Fixed(value):
                return self.test(left, Range("", Interval(low=value)))
        if (change := self._change(right, left)) is not None:
            return self.test(change, _ABOVE_ZERO)
        return self.test(self._difference(left, right), _ABOVE_ZERO)

    def _difference(self, left: int, right: int) -> int:
        """A number with the sign of their comparison. It is missing for two equal infinities."""
        if self.kinds[left] is not Kind.NUMBER:
            left, right = (self.operation("TICKS", each) for each in (left, right))
        return self.operation("-", left, right)

    def differ(self, left: int, right: int) -> Literal:
        """Whether two values differ, where a missing one equals only another."""
        if left == right:
            return FALSE
        left, right = sorted((left, right))
        match self.nodes[left], self.nodes[right]:
            case Choice() as old, Choice() as new if self._is_flat(old) and self._is_flat(new):
                cells = dict(new.outcomes)
                return self.any_of(
                    self.all_of([Literal(old.first, own), ~Literal(new.first, cells.get(each, 0))])
                    for each, own in old.outcomes
                )
        for one, other in ((left, right), (right, left)):
            if isinstance(choice := self.nodes[one], Choice):
                return self._by_outcome(choice, (left, right), partial(self.differ, other))
        gaps = self.missing(left), self.missing(right)
        if self.kinds[left] is not self.kinds[right]:
            return ~self.all_of(gaps)
        match self.nodes[left], self.nodes[right]:
            case Fixed(value), _:
                return ~self.equal_to(right, value)
            case _, Fixed(value):
                return ~self.equal_to(left, value)
        if (change := self._change(left, right)) is not None:
            return ~self.equal_to(change, 0.0)
        if self.kinds[left] in (Kind.CATEGORY, Kind.BOOLEAN):
            unequal = [self.equal_to(self.operation("SAME", left, right), 0.0)]
        else:
            difference = self._difference(left, right)
            unequal = [self.test(difference, side) for side in (_ABOVE_ZERO, _BELOW_ZERO)]
        one_missing = self.all_of([gaps[0], ~gaps[1]]), self.all_of([~gaps[0], gaps[1]])
        return self.any_of([*unequal, *one_missing])


def _open(literals: Iterable[Literal]) -> list[Literal]:
    """Each once, less TRUE. A set's order would make the search differ from run to run."""
    return [literal for literal in dict.fromkeys(literals) if literal != TRUE]


def _mirrored(test: Test) -> Test:
    """The test that -x passes where x passes this one."""
    match test:
        case Range(_, Interval(low, high, low_closed, high_closed)):
            start, stop = (None if end is None else -end for end in (high, low))
            return Range("", Interval(start, stop, high_closed, low_closed))
        case Member(_, values):
            return replace(test, values=tuple(-value for value in values))  # type: ignore[operator]
    return test

"""Random rule bases and programs, and rows that sit on their thresholds, for property tests."""

import math
from dataclasses import replace
from datetime import date, datetime, timedelta

from hypothesis import strategies as st

from rulegen.model import (
    ELSE,
    AnyOf,
    Arithmetic,
    Call,
    Comments,
    Comparison,
    Constant,
    Evidence,
    Formula,
    Function,
    Input,
    Interval,
    Kind,
    Let,
    Member,
    Missing,
    Negation,
    Origin,
    Place,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Scale,
    StoredTest,
    Substring,
    Sum,
    Task,
    Term,
    tests_in,
)
from rulegen.model.conditions import COMPARISONS
from rulegen.model.evidence import class_evidence, with_evidence
from rulegen.model.expression_checks import ORDERED_KINDS
from rulegen.model.linear import as_formula, as_sum
from rulegen.model.operands import names_in
from rulegen.model.program import constant_outcomes
from rulegen.model.validation import unguarded_inputs

# No two differ only by case, which most SQL engines refuse.
NAMES = [
    *("x", "age", "flag=True", "class", "order", "1st", "THEN", "a b", "a_b", "capital-gain"),
    *("date", "row", "type", "zażółć", 'say "hi"', "it's", "back`tick", "a.b", "100%", "#n", "*/"),
]
TEXTS = [
    *("a", "A", "b", "a,b", "O'Neil", "c:d", "c.d", "back\\slash", "two\nlines", "zażółć", "😀"),
    *("NA", "None", "null", "01", "1", "a ", 'q"q', "%s", "${x}", "-- no", "*/", "</script>", "#"),
]
NUMBERS = [
    *(0.0, 1.0, -1.0, 2.0, 2.5, 30.0, 0.1, 0.3, -0.75, 0.00002, 1e-7, 67.679589, 600.0, -999.0),
    *(1234567890123456.0, 0.30000000000000004, 1e22, 1.7e308, -1.7e308),
]
MODEST_NUMBERS = [number for number in NUMBERS if abs(number) < 1e30]
DATES = [date(1969, 12, 31), date(2000, 2, 29), date(2026, 1, 2), date(2026, 2, 1)]
TIMESTAMPS = [
    datetime(1969, 12, 31, 23, 59, 59),
    datetime(2026, 1, 2),
    datetime(2026, 1, 2, 12, 30),
    datetime(2026, 1, 2, 12, 30, 0, 250001),
]
VALUES = {
    Kind.NUMBER: NUMBERS,
    Kind.CATEGORY: TEXTS,
    Kind.BOOLEAN: [True, False],
    Kind.DATE: DATES,
    Kind.TIMESTAMP: TIMESTAMPS,
}
CLASS_SETS = [
    ("bad", "good"),
    ("01", "1"),
    ("no", "yes"),
    (2, 7),
    (-1, 0, 1),
    (0.5, 2.0),
    (False, True),
    ("O'Neil", "a,b", "back\\slash", "two\nlines", "😀", "</script>"),
]
RULE_NAMES = ["fraud", "high risk", "cost", "it's", "*/ --", "7"]
PROSE = ["Agreed in May", 'it\'s "so" */ -- \\', "zażółć 😀", "## </script> ${x} %s", ""]


def one_of(values):
    return st.sampled_from(list(values))


def some_of(values, least=1, most=3):
    return st.lists(one_of(values), min_size=least, max_size=most, unique=True).map(tuple)


def rarely(strategy, usual):
    return st.integers(0, 3).flatmap(lambda roll: strategy if roll == 3 else st.just(usual))


comments = rarely(st.builds(Comments, some_of(PROSE, 0, 2), st.none() | one_of(PROSE)), Comments())


@st.composite
def inputs(draw, name, kinds):
    kind = draw(one_of(kinds))
    is_category = kind is Kind.CATEGORY
    markers = [] if kind is Kind.BOOLEAN else VALUES[kind]
    return Input(
        name,
        kind,
        missing=draw(rarely(some_of([*markers, "unknown"], 1, 2), ())),
        keeps_blank=is_category and draw(rarely(st.just(True), False)),
        categories=draw(rarely(some_of(TEXTS, 1, 6), ())) if is_category else (),
        cost=draw(rarely(one_of([0.0, 2.5, 10.0]), None)),
        comments=draw(comments),
    )


@st.composite
def intervals(draw, values):
    bounds = sorted(draw(some_of(values, 1, 2)))
    if len(bounds) == 1:
        bounds.insert(draw(st.integers(0, 1)), None)
    return Interval(*bounds, draw(st.booleans()), draw(st.booleans()))


def terms(numbers):
    term = st.builds(
        Term,
        one_of([1.0, -1.0, 0.1, 2.0, -0.3, 1e-7]),
        one_of(each.name for each in numbers),
        st.none() | one_of([0.0, -2.5, 30.0]),
    )
    return st.lists(term, min_size=1, max_size=3).map(tuple)


@st.composite
def conditions(draw, declared, linear):
    subject = draw(one_of(declared))
    values = VALUES[subject.kind] + ([""] if subject.keeps_blank else [])
    or_missing = draw(rarely(st.just(True), False))
    shape = draw(one_of(["range", "range", "member", "member", "sum", "missing"]))
    if shape == "missing":
        return Missing(subject.name, draw(st.booleans()))
    if shape == "sum" and linear and subject.kind is Kind.NUMBER:
        numbers = [each for each in declared if each.kind is Kind.NUMBER]
        return Range(Sum(draw(terms(numbers))), draw(intervals(MODEST_NUMBERS)), or_missing)
    if shape != "member" and subject.kind in ORDERED_KINDS:
        return Range(subject.name, draw(intervals(values)), or_missing)
    return Member(subject.name, draw(some_of(values)), draw(st.booleans()), or_missing)


@st.composite
def formulas(draw, numbers):
    ends = sorted(draw(st.tuples(one_of(MODEST_NUMBERS), one_of(MODEST_NUMBERS))))
    low, high = (end if draw(st.integers(0, 2)) else None for end in ends)
    return Formula.linear(draw(one_of(MODEST_NUMBERS)), draw(terms(numbers)), low, high)


@st.composite
def rules(draw, name, declared, classes, linear):
    tests = st.lists(conditions(declared, linear), min_size=1, max_size=3).map(tuple)
    numbers = [each for each in declared if each.kind is Kind.NUMBER]
    outcomes = one_of(classes or MODEST_NUMBERS)
    if not classes and linear and numbers:
        outcomes |= formulas(numbers)
    rule = Rule(
        name,
        () if name == ELSE else draw(tests),
        None if draw(st.integers(0, 9)) == 9 else draw(outcomes),
        reason=draw(rarely(one_of([*PROSE[:-1], "two\nlines"]), None)),
        pinned=draw(rarely(st.just(True), False)),
        comments=draw(comments),
    )
    if unguarded := unguarded_inputs(rule):
        filled = (replace(t, fill=1.5) if t.input in unguarded else t for t in rule.terms)
        rule = replace(rule, outcome=rule.outcome.with_terms(tuple(filled)))
    return rule


@st.composite
def counted(draw, rule_base):
    n_rules, n_classes = len(rule_base.all_rules), len(rule_base.classes)
    if n_classes:
        cells = st.lists(one_of([0, 0, 1, 7, 120]), min_size=n_classes, max_size=n_classes)
        evidence = class_evidence([draw(cells) for _ in range(n_rules)])
    else:
        choices = [Evidence(0), Evidence(1, mean=-2.5, rmse=0.0), Evidence(40, mean=0.1, rmse=3.0)]
        evidence = [draw(one_of(choices)) for _ in range(n_rules)]
    return with_evidence(rule_base, evidence)


@st.composite
def rule_bases(draw, task=None, kinds=tuple(Kind), linear=True, max_rules=5):
    """Valid rule bases. `linear=False` leaves out weighted sums and formulas."""
    task = task or draw(one_of(Task))
    weighted_kinds = [*kinds, *(kind for kind in kinds if kind in (Kind.NUMBER, Kind.CATEGORY))]
    declared = tuple(draw(inputs(name, weighted_kinds)) for name in draw(some_of(NAMES, 1, 4)))
    classes = draw(one_of(CLASS_SETS)) if task is Task.CLASSIFICATION else ()
    names = [f"R{number + 1}" for number in range(draw(st.integers(0, max_rules)))]
    if names:
        names[-1] = draw(rarely(one_of(RULE_NAMES), names[-1]))
    *ordered, default = (draw(rules(name, declared, classes, linear)) for name in [*names, ELSE])
    origin = Origin("0.1.0", {"seed": 3, "missing": ["?", "*/ #"], "ordered": {"é": None}}, "ab12")
    rule_base = RuleBase(
        draw(one_of(["risk", "the target", "ELSE", 'y"""\\'])),
        task,
        declared,
        tuple(ordered),
        default,
        classes,
        draw(st.none() | st.just(origin)),
        draw(comments),
        draw(rarely(some_of(PROSE), ())),
    )
    return draw(st.just(rule_base) | counted(rule_base))


LET_NAMES = ["dti", "points", "end", "test", "let", "min", "the band", "IF"]
SMALL_NUMBERS = [0.0, 1.0, -1.0, 2.0, 2.5, 0.1, -0.75, 30.0]
MOMENTS = (Kind.DATE, Kind.TIMESTAMP)


@st.composite
def operands(draw, declared, kind, depth=2):
    """Names, constants and expressions of a kind."""
    names = [each.name for each in declared if each.kind is kind]
    shapes = ["name"] * 4 * bool(names) + ["constant"] + ["fill"] * bool(depth)
    if depth and kind is Kind.NUMBER:
        shapes += ["+-", "+-", "*/", "*/", "negation", "one", "many", "days"]
    shape, inner = draw(one_of(shapes)), operands(declared, kind, depth - 1)
    if shape == "name":
        return draw(one_of(names))
    if shape == "constant":
        return Constant(draw(one_of(SMALL_NUMBERS if kind is Kind.NUMBER else VALUES[kind])))
    if shape == "fill":
        return Call(Function.FILL, (draw(inner), draw(inner)))
    if shape == "negation":
        return Negation(draw(inner))
    if shape == "one":
        return Call(draw(one_of([Function.ABS, Function.FLOOR])), (draw(inner),))
    if shape == "days":
        ends = (draw(operands(declared, draw(one_of(MOMENTS)), depth - 1)) for _ in range(2))
        return Call(Function.DAYS, tuple(ends))
    several = tuple(draw(st.lists(inner, min_size=2, max_size=3)))
    if shape == "many":
        return Call(draw(one_of([Function.MIN, Function.MAX])), several)
    return Arithmetic(several, "".join(draw(one_of(shape)) for _ in several[1:]))


@st.composite
def subjects(draw, declared, subject):
    """An operand that reads a name, of the subject's kind."""
    operand = draw(operands(declared, subject.kind))
    return operand if names_in(operand) else subject.name


@st.composite
def program_conditions(draw, declared, depth=2):
    """Conditions of every shape, each as the rule language reads it back."""
    shape = draw(one_of(["plain", "computed", "comparison", "text", *["or"] * bool(depth)]))
    subject = draw(one_of(declared))
    if shape == "or":
        tests = st.lists(program_conditions(declared, depth - 1), min_size=1, max_size=2).map(tuple)
        first, *others = draw(st.lists(tests, min_size=2, max_size=3))
        is_or_missing = isinstance(others[0][0], Missing)  # That has a spelling of its own.
        return AnyOf((first, *others, *[first] * is_or_missing))
    if shape == "plain":
        return draw(conditions(declared, linear=True))
    operand = draw(subjects(declared, subject))
    if shape == "comparison":
        signs = COMPARISONS if subject.kind in ORDERED_KINDS else ["=", "!="]
        return Comparison(operand, draw(one_of(signs)), draw(subjects(declared, subject)))
    if shape == "text" and subject.kind is Kind.CATEGORY:
        text = draw(one_of([*TEXTS, "_", "%", "[a]", " ", "ć", "N"]))
        return Substring(operand, draw(one_of(Place)), text, draw(st.booleans()))
    test = draw(conditions([subject], linear=False))
    if isinstance(test, Range) and subject.kind is Kind.NUMBER:
        operand = as_sum(operand, as_written=True, takes_constant=False) or operand
    return replace(test, operand=operand)


@st.composite
def program_rules(draw, names, declared, outcomes):
    """A rule for each name, with outcomes that are labels or operands in a Formula."""
    tests = st.lists(program_conditions(declared), min_size=1, max_size=2).map(tuple)
    found = []
    for name in names:
        rule = Rule(
            name,
            () if name == ELSE else draw(tests),
            draw(outcomes),
            reason=draw(rarely(one_of(PROSE[:-1]), None)),
            pinned=draw(rarely(st.just(True), False)),
            comments=draw(comments),
        )
        if isinstance(rule.outcome, Formula):
            linear = replace(rule, outcome=as_formula(rule.outcome.operand, as_written=True))
            if linear.outcome and not unguarded_inputs(linear):
                rule = linear
        found.append(rule)
    return tuple(found)


def outcomes_of(declared, kind):
    def outcome(operand):
        is_label = isinstance(operand, Constant) and kind not in MOMENTS
        return operand.value if is_label else Formula(operand)

    return operands(declared, kind, 1).map(outcome)


@st.composite
def lets(draw, name, declared, kinds):
    shape, kind = draw(one_of([Formula, RuleList, Points])), draw(one_of(kinds))
    names = draw(one_of([[], [""], ["", ""], ["a", "", "end"], ["high risk", "7"]]))
    if shape is Formula:
        return Let(name, Formula(draw(operands(declared, kind))), draw(comments))
    if shape is Points:
        points = one_of([0, 1, -25, 45, 1000])
        found = Points(draw(points), draw(program_rules(names, declared, points)))
        return Let(name, found, draw(comments), draw(comments))
    given = outcomes_of(declared, kind)
    found = draw(program_rules(names, declared, given | rarely(given, None)))
    return Let(name, RuleList(found + draw(program_rules([ELSE], declared, given))), draw(comments))


@st.composite
def programs(draw, task=None, kinds=tuple(Kind), computed_labels=True):
    """Valid rule bases with all of format 2. `computed_labels=False` keeps classes constant."""
    task = task or draw(one_of(Task))
    weighted = [*kinds, *(kind for kind in kinds if kind in (Kind.NUMBER, Kind.CATEGORY))]
    given = tuple(draw(inputs(name, weighted)) for name in draw(some_of(NAMES, 2, 4)))
    declared, values = list(given), []
    for name in draw(some_of(LET_NAMES, 1, 3)):
        values.append(draw(lets(name, tuple(declared), weighted)))
        declared.append(values[-1].as_input({each.name: each for each in declared}))
    classes, positive = (), None
    if task is Task.REGRESSION:
        outcomes = outcomes_of(declared, Kind.NUMBER)
    elif computed_labels and draw(st.booleans()):
        subject = draw(one_of(declared))
        outcomes = st.just(Formula(subject.name))
        if subject.kind is not Kind.NUMBER:
            outcomes |= outcomes_of(declared, subject.kind)
    else:
        outcomes = one_of(classes := draw(one_of(CLASS_SETS)))
        if len(classes) == 2 and isinstance(points := values[-1].definition, Points):
            scale = Scale(draw(one_of([0.02, 1.0])), 20.0, draw(one_of([20.0, -0.5])))
            values[-1] = replace(values[-1], definition=replace(points, scale=scale))
            positive = draw(one_of(classes))
    names = [*(f"R{number + 1}" for number in range(draw(st.integers(0, 3)))), ELSE]
    *ordered, default = found = draw(program_rules(names, declared, outcomes))
    if task is Task.CLASSIFICATION and not classes:
        classes = tuple(dict.fromkeys(constant_outcomes((r.outcome for r in found), values)))
    value_of = {each.name: st.none() | one_of(VALUES[each.kind]) for each in declared}
    row = tuple((each.name, draw(value_of[each.name])) for each in given[1:])
    expected = (("y", None), (values[0].name, draw(value_of[values[0].name])))
    tests = draw(rarely(st.just((StoredTest(PROSE[1], row, expected, draw(comments)),)), ()))
    whole = RuleBase("y", task, given, tuple(ordered), default, classes, positive=positive)
    whole = replace(whole, lets=tuple(values), tests=tests)
    return draw(st.just(whole) | counted(whole)) if classes or task is Task.REGRESSION else whole


def neighbours(value):
    """A value, and those just either side of it."""
    if isinstance(value, float):
        beside = [math.nextafter(value, -math.inf), math.nextafter(value, math.inf)]
        return [value, *beside] if value else [value, -1e-9, 1e-9]
    if isinstance(value, date):
        step = timedelta(microseconds=1) if isinstance(value, datetime) else timedelta(days=1)
        return [value, value - step, value + step]
    return [value]


def telling_values(rule_base, declared):
    """Values of one input that are likely to change which rule fires."""
    tests = [test for rule in rule_base.every_rule for test in tests_in(rule.conditions)]
    own = [test for test in tests if getattr(test, "operand", None) == declared.name]
    named = [v for test in own if isinstance(test, Member) for v in test.values]
    named += [v for test in own if isinstance(test, Range) for v in test.interval.bounds]
    is_category = declared.kind is Kind.CATEGORY
    named += [marker for marker in declared.missing if is_category or not isinstance(marker, str)]
    found = [each for value in named for each in neighbours(value)] + VALUES[declared.kind][:4]
    sums = [test.terms for test in tests if test.terms]
    sums += [rule.terms for rule in rule_base.all_rules]
    is_summed = any(term.input == declared.name for terms in sums for term in terms)
    if is_summed or (declared.kind is Kind.NUMBER and not rule_base.is_plain_list):
        found = [value for value in found if abs(value) < 1e30]  # Some engines refuse to overflow.
    gaps = {Kind.NUMBER: [math.nan], Kind.CATEGORY: ["", "never seen"]}.get(declared.kind, [])
    return [*found, *gaps, None]


def rows_for(rule_base, least=1, most=12, more_numbers=()):
    """Lists of dicts that hold every input: values on thresholds, gaps, NaN and unseen ones."""
    columns = {
        each.name: one_of(
            [*telling_values(rule_base, each), *more_numbers * (each.kind is Kind.NUMBER)]
        )
        for each in rule_base.inputs
    }
    return st.lists(st.fixed_dictionaries(columns), min_size=least, max_size=most)


def rule_bases_with_rows(**options):
    """Pairs of a rule base and rows for it."""
    return rule_bases(**options).flatmap(lambda base: st.tuples(st.just(base), rows_for(base)))


def programs_with_rows(more_numbers=(math.inf, -math.inf), **options):
    """Pairs of a program and rows for it. Not every engine can hold `more_numbers`."""
    return programs(**options).flatmap(
        lambda base: st.tuples(st.just(base), rows_for(base, more_numbers=more_numbers))
    )

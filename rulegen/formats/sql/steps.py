"""A rule base as steps, which compute each input, each named value and the deciding rule once.

Each is a helper column. A step holds those that need only the steps before it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from rulegen.errors import RuleError
from rulegen.formats.printer import wrap
from rulegen.formats.sql.cases import Cases, Yields, case
from rulegen.formats.sql.dialect import Dialect, spell
from rulegen.formats.sql.guards import Column
from rulegen.formats.sql.literals import fault_in_name, quote_name, value_sql
from rulegen.formats.sql.nesting import refuse_deep
from rulegen.model import Kind, Label, Operand, RuleBase

MARGIN = "    "
# A longer part of an expression gets a column, so that repeats within repeats cannot multiply.
_LONGEST_REPEAT = 200
_JSON_EACH_COLUMNS = frozenset(
    ("key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root")
)


def chained(
    steps: Sequence[Mapping[str, str]],
    names: Sequence[str],
    source: str,
    carried: Sequence[str],
    dialect: Dialect,
    is_fenced: bool,
) -> str:
    """A WITH clause of steps, by these names. The first also selects `carried` from `source`.

    A helper comes before what is carried, so it wins over a column that has its name.
    """
    queries = []
    for name, step in zip(names, steps, strict=True):
        body = selected(step, carried) + (source and f"\n  FROM {source}")
        fence = dialect.fence if is_fenced else "{}"
        queries.append(f"{name} AS (\n  SELECT{spell(fence, body)}\n)")
        source, carried = name, [f"{name}.*"]
    return f"WITH {', '.join(queries)}"


def selected(step: Mapping[str, str], more: Sequence[str] = ()) -> str:
    items = [*(f"{sql} AS {helper}" for helper, sql in step.items()), *more]
    return ",".join(f"\n{MARGIN}{item}" for item in items)


class Steps(Cases):
    """What `yielding` gives stands over the last of the `steps`, which it may add to.

    `taken` are further names that a helper must not have. With `beside_json_each`, the table's
    alias, the steps run in a subquery of json_each, and only the deciding rule comes out.
    """

    _remedy = "give a part of the expression a name of its own with LET"

    def __init__(
        self,
        rule_base: RuleBase,
        dialect: Dialect,
        columns: Mapping[str, str],
        stored: Mapping[str, str] | None = None,
        taken: Iterable[str] = (),
        beside_json_each: str | None = None,
    ) -> None:
        self._table, self._taken = beside_json_each, {name.lower() for name in taken}
        self._places: dict[str, int] = {}
        self._parts: dict[str, str] = {}
        opening, closing = map(re.escape, dialect.quotes)
        # What looks like a helper inside a string can only put a column in a later step.
        self._helper = re.compile(rf"(?=({opening}_[^{closing}]*{closing}))")
        super().__init__(rule_base, dialect, columns, stored)

    def _name_values(self) -> None:
        self._taken.update(column.lower() for column in self.names.values())
        rule = self._free_name("_rule")
        for name, column in self.columns.items():
            sql = column.value(name in self.computed, self.constants.get(name, ()))
            self.values[name] = sql if sql == column.name else self._named(name, sql)
        self.cleans_inputs = bool(self.steps)
        for let in self.rule_base.used_lets:
            self.values[let.name] = self._named(let.name, self.definition(let, MARGIN))
        deciding = case(self.whens, self.results("rule"), MARGIN)
        self.rule = self.deciding = self._add(rule, deciding, len(self.steps))
        del self.helper_sql[rule]  # It is read back, and would be long to sum.

    def _named(self, name: str, sql: str) -> str:
        is_usable = not (
            fault_in_name(f"_{name}_", self.dialect) or {*self.dialect.quotes} & {*name}
        )
        is_usable = is_usable and not fault_in_name(name, self.dialect)
        wanted = f"_{name}" if is_usable else f"_value_{len(self.helpers) + 1}"
        self.helpers[name] = self._free_name(wanted)
        return self._add(
            self.helpers[name], sql, int(name not in self.columns and self.cleans_inputs)
        )

    def _free_name(self, name: str) -> str:
        while name.lower() in self._taken:
            name += "_"
        self._taken.add(name.lower())
        return name

    def _add(self, helper: str, sql: str, earliest: int) -> str:
        if not self.rule_base.is_plain_list:
            refuse_deep(sql, self.dialect, self._remedy)
        after = (self._places[each] + 1 for each in self.helpers_in(sql))
        place, quoted = max([earliest, *after]), quote_name(helper, self.dialect)
        if place >= self.dialect.most_steps:
            raise RuleError(
                f"values that build on each other would take over {self.dialect.most_steps} steps,"
                f" which is the limit for {self.dialect.title}"
            )
        if place == len(self.steps):
            self.steps.append({})
        self.steps[place][quoted] = "\n".join(wrap(line, MARGIN + "  ") for line in sql.split("\n"))
        self._places[quoted], self.helper_sql[helper] = place, self.steps[place][quoted]
        return quoted

    def helpers_in(self, sql: str) -> list[str]:
        return [each for each in dict.fromkeys(self._helper.findall(sql)) if each in self._places]

    def column_sql(self, column: str) -> str:
        is_ambiguous = self._table and column.lower() in _JSON_EACH_COLUMNS
        return f"{self._table}." * bool(is_ambiguous) + super().column_sql(column)

    def value(self, name: str) -> str:
        return self.values[name]

    def raw_column(self, operand: Operand) -> Column | None:
        return None

    def repeatable(self, sql: str, times: int) -> str:
        if times < 2 or len(sql) <= _LONGEST_REPEAT or self.rule_base.is_plain_list:
            return sql
        if sql not in self._parts:
            free = (f"_{number}" for number in count(len(self._parts) + 1))
            name = next(each for each in free if each[1:] not in self.rule_base.declared)
            self._parts[sql] = self._add(self._free_name(name), sql, int(self.cleans_inputs))
        return self._parts[sql]

    def yielding(self, yields: Yields | Sequence[Label | None], margin: str = "") -> str:
        return self.rule if yields == "rule" else super().yielding(yields, margin)

    def _by_rule(self, results: Sequence[str], margin: str) -> str:
        subject, dialect = self.rule, self.dialect
        if not dialect.exact_by_default:  # Two rules' names may differ only by case.
            subject = spell(dialect.reads[Kind.CATEGORY], subject)
        names = [[value_sql(rule.name, dialect)] for rule in self.rule_base.rules]
        return case(names, results, margin, subject)

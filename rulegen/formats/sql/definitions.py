"""An expression with all that it reads: columns, and other expressions that have names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from rulegen.formats.parsing import Source, Token
from rulegen.formats.sql.comment import Description
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.nodes import Literal, Node
from rulegen.formats.sql.patterns import spelt_constants
from rulegen.formats.sql.rewrites import Definition, Rewriter, with_else
from rulegen.formats.sql.scopes import Column, Scopes
from rulegen.formats.sql.statements import Item
from rulegen.formats.sql.syntax import parse_expression
from rulegen.formats.sql.tokens import Refusal, closing_brackets, name_of
from rulegen.limits import MAX_RULES


class Definitions:
    """Gives an item's rewritten node. `found` has each definition after those that it reads."""

    def __init__(self, file: Source, dialect: Dialect) -> None:
        self._file, self._dialect = file, dialect
        self._nodes: dict[Item, Node | None] = {}
        self.columns: dict[tuple[str, object], Column] = {}
        self.found: dict[object, Definition] = {}

    def node(self, item: Item) -> Node:
        if item not in self._nodes:
            self._nodes[item] = None
            whens = sum(token.type == "THEN" for token in item.tokens)
            if whens > MAX_RULES:
                raise Refusal(
                    item.tokens[0], f"{whens:,} rules are over the limit of {MAX_RULES:,}"
                )
            spelt = spelt_constants(self._dialect.name)
            parsed = parse_expression(self._file, item.tokens, self._dialect, spelt)
            self._nodes[item] = self._rewritten(item, parsed)
        if (node := self._nodes[item]) is None:
            raise Refusal(item.tokens[0], f"{item.alias!r} is computed from itself")
        return node

    def _rewritten(self, item: Item, node: Node) -> Node:
        return Rewriter(self._dialect, partial(self._look_up, item), item.select)(node)

    def _look_up(self, reader: Item, node: Node) -> Node:
        raise NotImplementedError

    def _key(self, name: str) -> str:
        return name if self._dialect.names_keep_case else name.lower()

    def _column(self, node: Node, column: Column) -> Node:
        key = self._key(column.name), column.table
        return node.becomes("column", self.columns.setdefault(key, column))


class HandWritten(Definitions):
    """A name is looked up as the engine does."""

    def __init__(self, file: Source, dialect: Dialect, scopes: Scopes) -> None:
        super().__init__(file, dialect)
        self._scopes = scopes

    def _look_up(self, reader: Item, node: Node) -> Node:
        name, table = node.detail
        meant = self._scopes.resolve(name, table, reader)
        if isinstance(meant, Column):
            return self._column(node, meant)
        inside = self.node(meant)
        if inside.kind in ("column", "named", "constant"):
            return node.becomes(inside.kind, inside.detail)
        definition = self.found.setdefault(meant, Definition(meant.alias or name, inside))
        return node.becomes("named", definition)


class Emitted(Definitions):
    """A statement's helper columns are known by their names, whatever steps they are in.

    Those of the comment's named values are definitions, and the others are written out.
    """

    def __init__(
        self,
        file: Source,
        description: Description,
        tokens: Sequence[Token],
        items: Sequence[Item],
        prediction: Item,
    ) -> None:
        super().__init__(file, description.dialect)
        self._lets = description.metadata.lets
        self._labels = labels_of(description)
        frame = description.metadata.frame
        self.inputs = {
            self._key(description.columns.get(each.name, each.name)): each for each in frame.inputs
        }
        self._helpers: dict[str, list[Item]] = {}
        for item in items if description.alias else ():
            is_passed_on = item.is_column and name_of(item.tokens[-1], self._dialect) == item.alias
            if item.alias and item.select != prediction.select and not is_passed_on:
                self._helpers.setdefault(self._key(item.alias), []).append(item)
        self._joined = _json_each_value(tokens, items, self._dialect)
        own = {name: self._key(description.helpers.get(name, f"_{name}")) for name in self._lets}
        self._named = {helper: name for name, helper in own.items()}
        for name, helper in own.items():  # In this order none waits for another.
            for item in self._helpers.get(helper, ()):
                self._define(name, self.node(item), item.tokens[0])

    def _define(self, name: str, node: Node, token: Token) -> Definition:
        definition = self.found.setdefault(name, Definition(name, node, self._lets[name].kind))
        if definition.node != node:
            raise Refusal(token, f"this copy of {name!r} differs from the first; edit all alike")
        return definition

    def _look_up(self, reader: Item, node: Node) -> Node:
        if node.kind == "labelled":
            name, inside = self._labels[node.detail], self._rewritten(reader, node.parts[0])
            return node.becomes("named", self._define(name, inside, node.token))
        name, table = node.detail
        key = self._key(name)
        if (table, name.lower()) in self._joined:
            return self.node(self._joined[table, name.lower()])
        found = self._helpers.get(key, [])
        if key in self.inputs and key not in self._named and not (found and key.startswith("_")):
            found = []  # The rules take an input as they find it.
        if len(found) > 1:
            raise Refusal(found[1].tokens[0], f"a second column is named {name!r}")
        if not found:
            return self._column(node, Column(name, ("", None)))
        inside = self.node(found[0])
        if key in self._named:
            return node.becomes("named", self._define(self._named[key], inside, node.token))
        if inside.kind != "case" and not (inside.kind == "constant" and "_rule" in key):
            return inside
        return node.becomes("named", self.found.setdefault(found[0], Definition(name, inside)))

    def by_rule(self, item: Item) -> Node:
        """A result, with the tests of the deciding rule in place of a CASE over its name."""
        node = self.node(item)
        if node.kind != "case":
            return node
        *whens, default = with_else(node)
        results: dict[str, Node] = {}
        subjects = set()
        for when in whens:
            match when.parts:
                case Node(
                    "comparison", "=", (subject, Node("constant", Literal(str() as name)))
                ), result:
                    suffix = self._dialect.text_suffix * (subject.kind == "suffixed")
                    results.setdefault(name.removesuffix(suffix), result)
                    subjects.add(bare_text(subject))
                case _:
                    return node
        match [*subjects]:
            case [Node("named", Definition(_, deciding, None))]:
                return _giving(deciding, results, default.parts[1]) or node
        return node


def _giving(deciding: Node, results: Mapping[str, Node], default: Node) -> Node | None:
    """A CASE of rules' names with each one's result in its place, and the name on its WHEN."""
    if deciding.kind == "constant":
        return results.get(deciding.detail.value, default)
    if deciding.kind != "case":
        return None
    whens = []
    for when in with_else(deciding):
        test, name = when.parts
        if (result := _giving(name, results, default)) is None:
            return None
        detail = when.detail or (name.detail if name.kind == "constant" else None)
        whens.append(when.becomes("when", detail, test, result))
    return replace(deciding, parts=tuple(whens))


def bare_text(node: Node) -> Node:
    """Text without what makes it compare exactly."""
    while node.kind in ("suffixed", "collate") or (node.kind, node.detail) == ("read", "category"):
        node = node.parts[0]
    return node


def labels_of(description: Description) -> dict[str, str]:
    """The comments that may mark a named value in a bare expression, each with its name."""
    names = [*description.metadata.lets]
    places = {f"/* {place} */": name for place, name in enumerate(names, 1)}
    return places | {f"/* {name} */": name for name in names if not name.isdigit()}


def _json_each_value(
    tokens: Sequence[Token], items: Sequence[Item], dialect: Dialect
) -> dict[tuple[str, str], Item]:
    """The expression behind `x.value`, given `json_each((SELECT json_quote(...) ...)) AS x`."""
    quoted = [each for each in items if each.tokens[0].lower() == "json_quote"]
    if len(quoted) != 1 or closing_brackets(quoted[0].tokens).get(1) != len(quoted[0].tokens) - 1:
        return {}
    inside = replace(quoted[0], tokens=quoted[0].tokens[1:])
    return {
        (name_of(tokens[end + 2], dialect).lower(), "value"): inside
        for start, end in closing_brackets(tokens).items()
        if tokens[start - 1].lower() == "json_each" and end + 2 < len(tokens)
    }

"""A taxonomy as candidate tests: each group, and each single category, against the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rulegen.data.table import Table
from rulegen.errors import OptionError, suggestion
from rulegen.model import Kind, Member
from rulegen.options.taxonomy import Groups
from rulegen.trees.binning import MISSING_BIN, Binned, Bins

MOST_GROUPS = 1_000
MOST_SINGLE_CATEGORIES = 100
_INSIDE, _OUTSIDE = 1, 2


@dataclass(frozen=True, slots=True)
class GroupBins(Bins):
    """A column seen as two bins: inside a group, and outside it."""

    group: tuple[str, ...]

    def member(self, codes: Sequence[int], negated: bool, or_missing: bool) -> Member:
        return Member(self.column.name, self.group, (_INSIDE in codes) == negated, or_missing)


def check_taxonomy(taxonomy: Mapping[str, Groups], table: Table) -> None:
    """Refuse a taxonomy that is not about this table's categories."""
    for name, groups in taxonomy.items():
        column = table.columns.get(name)
        if column is None:
            hint = suggestion(name, table.columns)
            raise OptionError(f"the taxonomy names {name!r}, which is not an input{hint}")
        if column.kind is not Kind.CATEGORY:
            raise OptionError(f"a taxonomy groups text, but {name!r} is a {column.kind} column")
        if set(column.categories).isdisjoint(value for each in groups.values() for value in each):
            raise OptionError(f"none of the values in the taxonomy of {name!r} occurs in it")
        if len(groups) > MOST_GROUPS:
            raise OptionError(f"the taxonomy of {name!r} has over {MOST_GROUPS:,} groups")


def with_groups(binned: Binned, taxonomy: Mapping[str, Groups]) -> Binned:
    """Put a two-bin column for each candidate in the place of each column that has a taxonomy."""
    bins: list[Bins] = []
    codes = []
    marks = np.arange(3.0)
    for each, held in zip(binned.bins, binned.codes, strict=True):
        if each.column.name not in taxonomy:
            bins.append(each)
            codes.append(held)
            continue
        categories = each.column.categories
        code_of = {category: code for code, category in enumerate(categories, 1)}
        counts = np.bincount(held, minlength=each.count)[1:]
        frequent = np.argsort(-counts, kind="stable")[:MOST_SINGLE_CATEGORIES]
        singles = [(categories[index],) for index in sorted(frequent)]
        for values in dict.fromkeys([*taxonomy[each.column.name].values(), *singles]):
            sides = np.full(each.count, _OUTSIDE, np.uint16)
            sides[[code_of[value] for value in values if value in code_of]] = _INSIDE
            sides[MISSING_BIN] = MISSING_BIN
            bins.append(GroupBins(each.column, False, marks, marks, each.has_gaps, values))
            codes.append(sides[held])
    return Binned(tuple(bins), np.array(codes))

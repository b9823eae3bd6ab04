"""Candidate elimination."""

import random
from itertools import product

import pytest

import rulegen
from rulegen.errors import DataError, OptionError
from rulegen.learning.textbook.candidate_elimination import VersionSpace
from rulegen.options.taxonomy import read_taxonomy

VALUES = {"shape": ["ball", "brick", "cube", "wedge"], "size": ["l", "s"], "hue": ["r", "g", "b"]}
TAXONOMY = {"shape": {"polyhedron": [{"box": ["brick", "cube"]}, "wedge"]}}
ROWS = [dict(zip(VALUES, row, strict=True)) for row in product(*VALUES.values())]


def every_hypothesis():
    """Each conjunction, as the set of the rows that it covers."""
    groups = read_taxonomy(TAXONOMY)
    steps = [
        [values, *groups.get(name, {}).values(), *([value] for value in values)]
        for name, values in VALUES.items()
    ]
    return [
        {
            at
            for at, row in enumerate(ROWS)
            if all(map(lambda v, s: v in s, row.values(), sets, strict=True))
        }
        for sets in product(*steps)
    ]


def covered(rule):
    return {
        at
        for at, row in enumerate(ROWS)
        if all(each.accepts(row[each.input]) for each in rule.conditions)
    }


@pytest.mark.parametrize("seed", range(25))
def test_the_boundaries_are_those_of_all_consistent_hypotheses(seed):
    draw, left = random.Random(seed), every_hypothesis()
    concept, space = draw.choice(left), VersionSpace(VALUES, "+", read_taxonomy(TAXONOMY))
    for at in draw.sample(range(len(ROWS)), 12):
        space.add(ROWS[at], at in concept)
        left = [each for each in left if (at in each) == (at in concept)]
        widest = [each for each in left if not any(each < other for other in left)]
        assert sorted(map(sorted, map(covered, space.general))) == sorted(map(sorted, widest))
        if space.specific:
            assert covered(space.specific) == set.intersection(*left)
            uneven = [
                abs(2 * sum(n in each for each in left) - len(left)) for n in range(len(ROWS))
            ]
            asked = space.most_informative()
            assert (asked is None) == space.has_converged == (len(left) == 1)
            assert asked is None or uneven[ROWS.index(asked)] == min(uneven)


def test_a_taxonomy_lets_one_conjunction_fit(textbook):
    with pytest.raises(DataError, match='no single conjunction fits the examples of "-"'):
        textbook("shapes").version_space("-")
    space = textbook("shapes", taxonomy={"shape": {"polyhedron": ["brick", "cube"]}}).version_space(
        "-"
    )
    assert str(space).startswith('S: IF shape IN ("brick", "cube") THEN "-"')


def test_what_it_cannot_take_is_named(textbook):
    with pytest.raises(OptionError, match="'wage' is a number column"):
        textbook("loan").version_space("accept")
    with pytest.raises(OptionError, match="name the class"):
        rulegen.tree({"a": ["p", "q", "q"], "y": ["cat", "dog", "dog"]}, "y").version_space()

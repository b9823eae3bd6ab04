"""The picture of how conclusions chain: inputs at the left, the target at the right. In pixels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from rulegen.model import RuleBase
from rulegen.render.charts import CHARACTER_WIDTH

_ROW, _LANE, _GAP, _PADDING = 34, 14, 64, 20
_LONGEST_LABEL = 24
_MOST_PLACES = 400  # Past this the lines are a blur, and each list's heading says what it reads.

type _Place = tuple[int, str]
"""A column, and the name that stands there or whose line passes through."""


@dataclass(frozen=True)
class Box:
    """`y` is its middle. `name` is None for the target."""

    name: str | None
    label: str
    x: int
    y: int
    width: int


@dataclass(frozen=True)
class Chain:
    boxes: list[Box]
    arrows: list[str]
    lines: list[str]
    width: int
    height: int


def chain(rule_base: RuleBase) -> Chain | None:
    """None if there is too much to draw, or only a scorecard, whose table says it all."""
    if all(let.name == rule_base.points_name for let in rule_base.used_lets):
        return None
    read = dict.fromkeys(name for rule in rule_base.all_rules for name in rule.inputs)
    # A named value may have the target's name, so the target goes by one that nothing can have.
    reads = {let.name: let.inputs for let in rule_base.used_lets} | {"": tuple(read)}
    depths = _depths(reads)
    sources = _sources(reads, depths)
    if sources is None:
        return None
    columns = _ordered(sources, depths[""])
    heights = [[_ROW if depths[name] == at else _LANE for at, name in each] for each in columns]
    height, left = max(map(sum, heights)), 0
    spans: dict[_Place, tuple[int, int, int]] = {}
    boxes = []
    for column, own in zip(columns, heights, strict=True):
        labels = {n: _cut(n or rule_base.target) for at, n in column if depths[n] == at}
        width = round(CHARACTER_WIDTH * max(map(len, labels.values()))) + _PADDING
        top = (height - sum(own)) // 2
        for (at, name), room in zip(column, own, strict=True):
            spans[at, name] = left, left + width, top + room // 2
            if name in labels:
                boxes.append(Box(name or None, labels[name], left, top + room // 2, width))
            top += room
        left += width + _GAP
    arrows, lines = [], []
    for (at, name), earlier in sources.items():
        start, end, y = spans[at, name]
        for _, x, from_y in map(spans.__getitem__, earlier):
            curve = f"M{x} {from_y}C{x + _GAP // 2} {from_y} {x + _GAP // 3} {y} {start - 6} {y}"
            if depths[name] == at:
                arrows.append(f"{curve}H{start}")
            else:
                lines.append(f"{curve}H{end}")
    return Chain(boxes, arrows, lines, left - _GAP, height)


def _depths(reads: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """A conclusion follows all that it reads. An input stands just before its first reader."""
    depths: dict[str, int] = {}
    for name, read in reads.items():
        depths[name] = 1 + max((depths.get(each, 0) for each in read), default=0)
    for name in sorted(reads, key=depths.__getitem__):
        for each in reads[name]:
            depths.setdefault(each, depths[name] - 1)
    depths[""] = max(depth + 1 for name, depth in depths.items() if name)
    return depths


def _sources(
    reads: Mapping[str, Sequence[str]], depths: Mapping[str, int]
) -> dict[_Place, list[_Place]] | None:
    """What leads to each place. A line that skips a column gets a lane there, clear of boxes."""
    sources: dict[_Place, list[_Place]] = {(depth, name): [] for name, depth in depths.items()}
    for name, read in reads.items():
        for each in read:
            sources[depths[name], name].append((depths[name] - 1, each))
            for at in range(depths[each] + 1, depths[name]):
                sources[at, each] = [(at - 1, each)]
            if len(sources) > _MOST_PLACES:
                return None
    return sources


def _ordered(sources: Mapping[_Place, list[_Place]], last: int) -> list[list[_Place]]:
    """The columns. A place goes to the mean height of its readers, to undo most crossings."""
    columns = [[(last, "")]]
    for at in reversed(range(last)):
        readers = defaultdict(list)
        for height, reader in enumerate(columns[-1]):
            for source in sources[reader]:
                readers[source].append(height)
        own = [place for place in sources if place[0] == at]
        if own:
            columns.append(sorted(own, key=lambda place: fmean(readers[place] or [0])))
    return columns[::-1]


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"

"""What ties tests on parts of a text, and comparisons of two texts, to the texts themselves."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.nodes import Affix, Literal, Operation, Reading
from rulegen.model import Kind, Member, Place, Value

type Definition = tuple[int, Sequence[Literal]]


def equality_definitions(graph: Graph, named: Mapping[int, Collection[Value]]) -> list[Definition]:
    """Two inputs that have one of the `named` values are equal just if both have it."""
    found: list[Definition] = []
    for number, node in enumerate(graph.nodes):
        match node:
            case Operation("SAME", sides):
                columns = [
                    s.column for each in sides if isinstance(s := graph.nodes[each], Reading)
                ]
                values = dict.fromkeys(value for each in columns for value in named.get(each, ()))
                same, unlike = graph.equal_to(number, 1.0), graph.equal_to(number, 0.0)
                found.append((number, (~same, ~unlike, ~graph.missing(number))))
                for value in (False, True) if graph.kinds[sides[0]] is Kind.BOOLEAN else values:
                    one, other = (graph.equal_to(side, value) for side in sides)
                    never = (one, other, unlike), (one, ~other, same), (~one, other, same)
                    found += [(number, each) for each in never]
    return found


def affix_of(text: str, place: Place, parts: Collection[str]) -> str:
    """The longest of the parts that a text has in the place, or "".

    >>> affix_of("E101", Place.START, {"E", "E1", "E2"})
    'E1'
    """
    if place is Place.ANYWHERE:
        return next((part for part in parts if part in text), "")
    ends = range(len(text), 0, -1)
    found = (text[:size] if place is Place.START else text[-size:] for size in ends)
    return next((part for part in found if part in parts), "")


def affix_definitions(graph: Graph, named: Mapping[int, Collection[Value]]) -> Iterator[Definition]:
    """An affix is that of each named text, and a text has all that its affixes contain.

    Any other combination is that of some text: see `texts_with`.
    """
    by_text: dict[int, list[tuple[int, Affix]]] = defaultdict(list)
    for number, node in enumerate(graph.nodes):
        if isinstance(node, Affix) and number in named:
            by_text[node.reading].append((number, node))
    for reading, affixes in by_text.items():
        source = graph.nodes[reading]
        assert isinstance(source, Reading)
        for number, affix in affixes:
            absent, own_gap = graph.missing(reading), graph.missing(number)
            yield from ((number, (absent, ~own_gap)), (number, (~absent, own_gap)))
            parts, alike = set(map(str, named[number])), defaultdict(list)
            for text in named.get(source.column, ()):
                alike[affix_of(str(text), affix.place, parts)].append(text)
            for part, texts in alike.items():
                among = graph.test(reading, Member("", tuple(texts)))
                yield number, (among, ~graph.equal_to(number, part))
            for other, _ in affixes if affix.part else ():
                wider = tuple(each for each in named[other] if affix.part in str(each))
                if wider and other != number:
                    yield number, (Literal(other, Member("", wider)), graph.equal_to(number, ""))


def texts_with(parts: Sequence[tuple[Place, str]], avoided: Collection[str]) -> Iterator[str]:
    """Texts that have the parts. The last has nothing that is `avoided` unless a part does.

    >>> list(texts_with([(Place.END, "b"), (Place.START, "a")], ["ab"]))
    ['a', 'b', 'ab', 'a-b', 'a!b']
    """
    by_place = {place: [text for at, text in parts if at is place] for place in Place}
    pieces = [
        *(by_place[Place.START] or [""]),
        *filter(None, by_place[Place.ANYWHERE]),
        *(by_place[Place.END] or [""]),
    ]
    used = {character for text in avoided for character in text}
    unused = next(chr(code) for code in count(ord("!")) if chr(code) not in used)
    yield from (*filter(None, pieces), "".join(pieces), "-".join(pieces), unused.join(pieces))

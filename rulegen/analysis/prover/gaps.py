"""Which boxes hold no row in which a given input is missing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rulegen.analysis.prover.axes import MISSING, members
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.nodes import Column, Operation, Reading
from rulegen.analysis.prover.search import Search


def stopped_by_gaps(
    graph: Graph, search: Search, own: Mapping[int, int], order: Iterable[int], first: int
) -> dict[int, int]:
    """For each input, boxes that need it to be present, though perhaps not all of them.

    The boxes from the `first` on are definitions, and `own` has those of each node. In `order`, a
    node follows all that it rests on.
    """
    # Sets of inputs: those that a node needs to have a value, and to be in one cell.
    for_value: dict[int, int] = defaultdict(int)
    for_cell: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))

    def needs(axis: int, cells: int) -> int:
        if axis not in own:
            return 0 if cells & MISSING else for_value[axis]
        shared = -1 if cells else 0
        for cell in members(cells):
            if not (shared := shared & for_cell[axis][1 << cell]):
                break
        return shared

    for number in order:
        match graph.nodes[number]:
            case Column():
                for_value[number] = 1 << number
            case Reading(column):
                for_value[number] = for_value[column]
            case Operation(operator, operands) if operator != "FILL":
                for operand in operands:
                    for_value[number] |= for_value[operand]
        for index in members(own.get(number, 0)):
            # A definition on two axes says that one cell of the node implies a test.
            if len(box := search.boxes[index]) == 2 and box.get(number, 0).bit_count() == 1:
                (other,) = box.keys() - {number}
                for_cell[number][box[number]] |= needs(other, search.every[other] ^ box[other])
    stopped: dict[int, int] = defaultdict(int)
    for index, box in enumerate(search.boxes[:first]):
        for axis, cells in box.items():
            for number in members(needs(axis, cells)):
                stopped[number] |= 1 << index
    return stopped

"""Training and validation scores against the size of a tree."""

from dataclasses import dataclass

import numpy as np

from rulegen.data.table import Examples
from rulegen.model import Task
from rulegen.trees.learner import with_classes
from rulegen.trees.pruning import losses_on, sizes_and_losses, training_losses, weakest_links
from rulegen.trees.tree import Tree, row_weights


@dataclass(frozen=True)
class CurvePoint:
    """A subtree's accuracy, or in a regression its R squared."""

    leaves: int
    training: float
    validation: float


def size_curve(tree: Tree, training: Examples, validation: Examples) -> list[CurvePoint]:
    """Scores of the weakest-link subtrees of a tree grown on `training`, smallest first."""
    links = weakest_links(tree)
    leaves, fitted = sizes_and_losses(tree, links, training_losses(tree))
    _, held_out = sizes_and_losses(
        tree, links, losses_on(tree, with_classes(validation, tree.classes))
    )
    # Links of one price go together, so only the tree after the last of them is in the sequence.
    prices = np.array([-1.0, *(price for _, price in links), np.inf])
    scores = leaves, 1 - fitted / _worst(training), 1 - held_out / _worst(validation)
    steps = np.column_stack(scores)[prices[:-1] != prices[1:]].round(12)
    return [CurvePoint(int(size), first, second) for size, first, second in steps[::-1].tolist()]


def _worst(examples: Examples) -> float:
    """The loss that scores zero."""
    weights = row_weights(examples)
    if examples.target.task is Task.CLASSIFICATION:
        return float(weights.sum()) or 1.0
    actual = examples.target.values
    return float(weights @ (actual - weights @ actual / (weights.sum() or 1.0)) ** 2) or 1.0

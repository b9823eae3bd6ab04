"""A rule's outcome: fitting it to rows, and what it loses on a row."""

import math

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    LABELS,
    NUMBERS,
    Goal,
    Scratch,
)
from rulegen.trees.jit import helper
from rulegen.trees.layout import Floats, Indices
from rulegen.trees.least_squares import RIDGE, add_row, choose_terms


@helper
def row_loss(goal: Goal, outcome: Floats, row: int) -> float:
    if goal.kind != NUMBERS:
        return goal.weights[row] * outcome[1 + goal.classes[row]]
    error = goal.numbers[row] - outcome[0]
    for term in range(goal.design.shape[1]):
        error -= outcome[1 + term] * goal.design[row, term]
    return goal.weights[row] * error * error


@helper
def count_terms(goal: Goal, outcome: Floats) -> int:
    count = 0
    for term in range(goal.design.shape[1]):
        count += outcome[1 + term] != 0
    return count


@helper
def fit_outcome(goal: Goal, scratch: Scratch, rows: Indices, price: float, outcome: Floats) -> None:
    """Write the outcome that loses least on the rows."""
    moments, weights = scratch.moments, scratch.class_weights
    for line in range(len(moments)):
        for cell in range(len(moments)):
            moments[line, cell] = 0.0
    for label in range(len(weights)):
        weights[label] = 0.0
    for row in rows:
        if goal.kind == NUMBERS:
            add_row(moments, goal.design[row], goal.numbers[row], goal.weights[row])
        else:
            weights[goal.classes[row]] += goal.weights[row]
    if goal.kind == NUMBERS:
        choose_terms(moments, constants.TERM_PRICE * price, RIDGE, outcome)
    elif goal.kind == LABELS:
        _choose_label(goal.costs, weights, outcome)
    else:
        prior = constants.RISK_PRIOR_ROWS
        outcome[0] = (weights[1] + prior) / (weights[0] + weights[1] + 2 * prior)
        outcome[1], outcome[2] = -math.log1p(-outcome[0]), -math.log(outcome[0])


@helper
def _choose_label(costs: Floats, weights: Floats, outcome: Floats) -> None:
    """The label that costs least; the one in hand keeps a tie."""
    totals = outcome[1:]
    for label in range(len(weights)):
        totals[label] = 0.0
    for actual in range(len(weights)):
        for label in range(len(weights) if weights[actual] else 0):
            totals[label] += weights[actual] * costs[actual, label]
    best = int(outcome[0])
    for label in range(len(weights)):
        if totals[label] < totals[best]:
            best = label
    outcome[0] = best
    for actual in range(len(weights)):
        outcome[1 + actual] = costs[actual, best]

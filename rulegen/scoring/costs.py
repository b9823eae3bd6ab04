"""What each kind of mistake costs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.frames import text_of
from rulegen.data.source import listed, shown
from rulegen.errors import OptionError, suggestion
from rulegen.model import Label


def cost_array(
    cost_matrix: Mapping[Any, Mapping[Any, float]], classes: Sequence[Label]
) -> NDArray[np.float64]:
    """Costs by actual and predicted class. Unless given, a mistake costs 1 and a hit nothing.

    >>> cost_array({"bad": {"good": 5}}, ["bad", "good"]).tolist()
    [[0.0, 5.0], [1.0, 0.0]]
    """
    costs = 1.0 - np.eye(len(classes))
    for actual, by_prediction in cost_matrix.items():
        row = class_index(actual, classes, "cost_matrix")
        for predicted, cost in by_prediction.items():
            costs[row, class_index(predicted, classes, "cost_matrix")] = cost
    return costs


def class_index(name: Any, classes: Sequence[Label], option: str) -> int:
    """The class that an option names by its text.

    >>> class_index("7", [2, 7], "class_weights"), class_index("True", [False, True], "cost_matrix")
    (1, 1)
    """
    text, texts = str(text_of(name)), [str(text_of(label)) for label in classes]
    for spellings in (texts, [str(label) for label in classes]):
        if text in spellings:
            return spellings.index(text)
    hint = suggestion(text, texts) or f"; the classes are {listed(texts)}"
    raise OptionError(f"{option} names {shown(text)}, which is not a class{hint}")

"""The learners that rulegen is compared with. Each gives its mean score and size over the folds.

C5.0 and Cubist need `Rscript` on the PATH, with the packages C50 and Cubist.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_IN_R = r"""
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
inputs <- rows[setdiff(names(rows), c("target", "fold"))]
found <- function(pattern, text) regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]
for (held in split(seq_len(nrow(rows)), rows$fold)) {
  actual <- rows$target[held]
  if (is.factor(actual)) {
    model <- C50::C5.0(inputs[-held, ], rows$target[-held], rules = TRUE)
    text <- model$rules
    score <- mean(predict(model, inputs[held, ]) == actual)
  } else {
    model <- Cubist::cubist(inputs[-held, ], rows$target[-held])
    text <- model$model
    score <- 1 - sum((predict(model, inputs[held, ]) - actual)^2) / sum((actual - mean(actual))^2)
  }
  conditions <- sum(as.numeric(found('(?<=conds=")[0-9]+', text)))
  cat(score, conditions + length(found('att="[^"]+" coeff', text)), "\n")
}
"""


def quinlan(table):
    """C5.0's rules for classes, or Cubist for numbers."""
    frame = table.to_pandas()
    frame = frame.loc[:, frame.nunique() > 1]  # Both trip over a column of one value.
    frame.columns = [*(f"x{index}" for index in range(frame.shape[1] - 2)), "target", "fold"]
    for name in frame.select_dtypes(exclude="number"):
        # Both trip over punctuation in a name too.
        codes, _ = pd.factorize(frame[name], sort=True)
        frame[name] = [f"v{code}" if code >= 0 else None for code in codes]
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "peer.R"), Path(folder, "rows.csv")
        script.write_text(_IN_R)
        frame.to_csv(rows, index=False)
        printed = subprocess.check_output(["Rscript", script, rows], text=True)
    return np.loadtxt(printed.splitlines()).mean(axis=0)


def cart(table):
    """One-hot CART, its pruning tuned for R squared or, with two classes, for AUC."""
    frame = table.to_pandas()
    inputs = pd.get_dummies(frame.drop(columns=["target", "fold"]), dtype=float).to_numpy()
    if pd.api.types.is_numeric_dtype(frame.target):
        targets, scale = frame.target.to_numpy(), frame.target.var()
        learner, scoring, splitter = DecisionTreeRegressor, "r2", KFold
    else:
        targets, scale = (frame.target == frame.target[0]).to_numpy(), 1
        learner, scoring, splitter = DecisionTreeClassifier, "roc_auc", StratifiedKFold
    figures = []
    for fold in range(tables.FOLDS):
        held_out = (frame.fold == fold).to_numpy()
        search = GridSearchCV(
            learner(min_samples_leaf=2, random_state=0),
            {"ccp_alpha": scale * np.geomspace(3e-2, 0.5 / (~held_out).sum(), 7)},
            scoring=scoring,
            cv=splitter(3, shuffle=True, random_state=0),
        ).fit(inputs[~held_out], targets[~held_out])
        score = search.score(inputs[held_out], targets[held_out])
        figures.append((score, _size(search.best_estimator_.tree_)))
    return np.mean(figures, axis=0)


def _size(tree, node=0, bounds=frozenset()):
    """The conditions of a rule for each leaf, with bounds on one side of a column merged."""
    if tree.children_left[node] < 0:
        return len(bounds)
    sides = enumerate((tree.children_left[node], tree.children_right[node]))
    return sum(_size(tree, child, bounds | {(tree.feature[node], side)}) for side, child in sides)

"""Running Quinlan's rule learners through R: C5.0 for classes, and Cubist for numbers."""

import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FIGURES = ("reported", "call", "score", "conditions")
_SCRIPT = r"""
given <- commandArgs(trailingOnly = TRUE)
for (file in given[-1]) {
  rows <- read.csv(file, na.strings = "", stringsAsFactors = TRUE)
  inputs <- rows[startsWith(names(rows), "input")]
  has_classes <- is.factor(rows$target)
  learn <- if (has_classes) C50::C5.0 else Cubist::cubist
  for (fold in seq_len(as.integer(given[1])) - 1) {
    held <- rows$fold == fold
    x <- inputs[!held, ]
    y <- rows$target[!held]
    call <- system.time(
      model <- if (has_classes) learn(x, y, rules = TRUE) else learn(x, y), gcFirst = FALSE
    )[["elapsed"]]
    reported <- sub("(?s).*Time: ([0-9.]+) secs.*", "\\1", model$output, perl = TRUE)
    if (!has_classes) reported <- NaN
    text <- if (has_classes) model$rules else model$model
    sizes <- regmatches(text, gregexpr('(?<=conds=")[0-9]+', text, perl = TRUE))
    actual <- rows$target[held]
    answers <- predict(model, inputs[held, ])
    score <- if (has_classes) mean(answers == actual) else
      1 - sum((answers - actual)^2) / sum((actual - mean(actual))^2)
    writeLines(paste(reported, call, score, sum(as.integer(sizes[[1]]))))
  }
}
"""


def is_installed(rscript, package="C50"):
    probe = [rscript, "-e", f"library({package})"]
    return bool(shutil.which(rscript)) and not subprocess.run(probe, capture_output=True).returncode


def measure(setting, tables, folds):
    """Each of FIGURES, shape (tables, folds). `reported` is C5.0's own time, in tenths.

    `score` is the accuracy, or the R squared.
    """
    script = setting.scratch / "c50.R"
    script.write_text(_SCRIPT)
    files = [setting.scratch / f"c50-{number}.csv" for number in range(len(tables))]
    for table, file in zip(tables, files, strict=True):
        pyarrow.csv.write_csv(_with_safe_words(table), file)
    said = subprocess.check_output([setting.rscript, script, str(folds), *files], text=True)
    figures = np.array(said.split(), float).reshape(len(tables), folds, len(FIGURES))
    return dict(zip(FIGURES, figures.transpose(2, 0, 1), strict=True))


def _with_safe_words(table):
    """C5.0's own file format gives punctuation a meaning, so names and categories are numbered."""
    names = [f"input{number}" for number in range(table.num_columns - 2)]
    return pa.table(list(map(_numbered, table.columns)), [*names, "target", "fold"])


def _numbered(column):
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column
    values = column.drop_null().unique().sort()
    words = pa.array([f"c{number}" for number in range(len(values))])
    spelled = words.take(pc.index_in(column, values))
    return spelled.fill_null("none") if len(values) == 1 else spelled  # It needs two categories.

"""Running C5.0's rule learner through R's C50 package."""

import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FIGURES = ("reported", "call", "accuracy", "conditions")
_SCRIPT = r"""
library(C50)
given <- commandArgs(trailingOnly = TRUE)
for (file in given[-1]) {
  rows <- read.csv(file, na.strings = "", stringsAsFactors = TRUE)
  inputs <- rows[startsWith(names(rows), "input")]
  for (fold in seq_len(as.integer(given[1])) - 1) {
    held <- rows$fold == fold
    x <- inputs[!held, ]
    y <- rows$target[!held]
    call <- system.time(model <- C5.0(x, y, rules = TRUE), gcFirst = FALSE)[["elapsed"]]
    reported <- sub("(?s).*Time: ([0-9.]+) secs.*", "\\1", model$output, perl = TRUE)
    sizes <- regmatches(model$rules, gregexpr('(?<=conds=")[0-9]+', model$rules, perl = TRUE))
    right <- predict(model, inputs[held, ]) == rows$target[held]
    writeLines(paste(reported, call, mean(right), sum(as.integer(sizes[[1]]))))
  }
}
"""


def is_installed(rscript):
    probe = [rscript, "-e", "library(C50)"]
    return bool(shutil.which(rscript)) and not subprocess.run(probe, capture_output=True).returncode


def measure(setting, tables, folds):
    """Each of FIGURES, shape (tables, folds). `reported` is C5.0's own time, in tenths."""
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

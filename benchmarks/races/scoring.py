"""Scoring a frame, a CSV file and single rows."""

import shutil
import sys
from datetime import date, timedelta
from functools import partial
from itertools import count

import made_up
import numpy as np
import pandas as pd
import pyarrow.csv
import tables
from measuring import RULEGEN, Cost, calls, process, processes

import rulegen
from races import LIST_RULES, Line, accuracy, fifty_rules, resampled, with_categories

ROW_TABLES = ("adult", "credit-g", "letter", "phoneme", "spambase")
FLAT_MEMORY = 1.25
_COPY = "import duckdb, sys; duckdb.read_csv(sys.argv[1]).write_csv(sys.argv[2])"


def predict(setting):
    """The peer's tree has a leaf for each of our rules, and its encoder gets the same frame."""
    import polars

    for name, table in setting.large.items():
        rows = resampled(table.drop_columns("fold"), setting.rows(1_000_000))
        rules, frame = fifty_rules(rows), rows.to_pandas()
        used = [each.name for each in rules.used_inputs]
        texts = [each.name for each in rules.used_inputs if each.kind == "category"]
        frames = {
            "categorical": with_categories(rows),
            "str": frame,
            "object": frame.astype(dict.fromkeys(texts, object)),
            # As a reader of files makes them: the rows share one object for each text.
            "shared object": with_categories(rows).astype(dict.fromkeys(texts, object)),
            "polars": polars.from_arrow(rows),
        }
        for dtype, each in frames.items():
            model = _encoded_tree(texts).fit(each[used][:100_000], frame.target[:100_000])
            works = [partial(rulegen.predict, rules, each), partial(model.predict, each[used])]
            ours, peer = calls(works, repeats=2)
            remarks = f"{len(rules.rules)} rules, {len(texts)} {dtype} columns"
            work = f"`predict`, {name}, {len(rows):,} rows"
            yield Line(work, ours, "scikit-learn", peer, 0.5, remarks)


def _encoded_tree(texts):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder
    from sklearn.tree import DecisionTreeClassifier

    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(
        make_column_transformer((encoder, texts), remainder="passthrough"),
        DecisionTreeClassifier(max_leaf_nodes=LIST_RULES, random_state=0),
    )


def row(setting):
    """One request at a time, as a service scores them."""
    for name, table in tables.suite(setting.data / "classification"):
        if name in ROW_TABLES:
            training, test = tables.split(table)
            rules, requests = rulegen.learn(training, "target"), test.to_pylist()[:200]
            work, remarks = f"`predict`, a row of {name}", f"{len(rules.rules)} rules"
            yield _per_row(work, partial(rulegen.predict, rules), [[r] for r in requests], remarks)
    yield from _rows_of_a_service()


def _rows_of_a_service():
    from sklearn.tree import DecisionTreeClassifier

    from rulegen.sklearn import RuleClassifier

    loans = tables.loans(5000).drop_columns("fold")
    rules, card = rulegen.learn(loans, "target"), rulegen.learn(loans, "target", style="points")
    policy, rows = rulegen.parse(made_up.POLICY), loans.to_pylist()[:1000]
    days = (date(2020, 1, 1) + timedelta(at) for at in count())
    dated = [row | {"opened": day} for row, day in zip(rows, days, strict=False)]
    texts = [{key: "" if v is None else str(v) for key, v in row.items()} for row in dated]
    strangers = [row | {"housing": f"housing_{3 + at % 9}"} for at, row in enumerate(rows)]
    for work, function, requests in (
        ("`predict_proba`", partial(rulegen.predict_proba, rules), rows),
        ("`predict`, an unseen category", partial(rulegen.predict, rules), strangers),
        ("`predict_proba`, a scorecard", partial(rulegen.predict_proba, card), rows),
        ("`predict_reasons`, a scorecard", partial(rulegen.predict_reasons, card), rows),
        ("`predict`, named values and a date", partial(rulegen.predict, policy), dated),
        ("`predict`, the same as text", partial(rulegen.predict, policy), texts),
        ("`predict`, one named value", partial(rulegen.predict, policy, value="risk"), dated),
    ):
        yield _per_row(f"{work}, a row", function, requests)
    frame = loans.to_pandas().select_dtypes("number")
    for form, X in (("an array", frame.to_numpy()), ("a frame", frame)):
        requests = [X[at : at + 1] for at in range(200)]
        models = (RuleClassifier(), DecisionTreeClassifier(max_leaf_nodes=LIST_RULES))
        ours, peer = (
            _per_row("", each.fit(X, loans["target"].to_numpy()).predict, requests).ours
            for each in models
        )
        yield Line(f"`RuleClassifier`, a row as {form}", ours, "scikit-learn's tree", peer, 1)


def _per_row(work, function, requests, remarks=""):
    (cost,) = calls([partial(_each_row, function, requests)], repeats=5)
    each = Cost(cost.seconds / len(requests))
    return Line(work, each, remarks=remarks, holds=each.seconds < 50e-6)


def csv(setting):
    rules, short, long, output = (
        setting.scratch / name for name in ("fifty.rules", "short.csv", "long.csv", "out.csv")
    )
    for name in ("flights", "loans"):
        rows = resampled(setting.large[name].drop_columns("fold"), setting.rows(1_000_000))
        rulegen.save(fifty_rules(rows), rules)
        _write_plain_csv(rows, short)
        score = [RULEGEN, "predict", "-o", output, rules]
        copy = [sys.executable, "-c", _COPY, short, output]
        peer, alone, kept = processes([copy, [*score, short], [*score, short, "--keep-all"]], 3)
        work = f"`rulegen predict`, {name}, {len(rows):,} rows of CSV"
        yield Line(work, alone, "DuckDB copy", peer, 1.5)
        yield Line(work, kept, "DuckDB copy", peer, 1.5, "with `--keep-all`")
    _repeat_rows(short, long, times=10)
    longer = process([*score, long, "--keep-all"])
    growth = longer.megabytes / kept.megabytes
    remarks = f"with `--keep-all`; {growth:.2f} times the memory"
    yield Line("the same, ten times the rows", longer, remarks=remarks, holds=growth < FLAT_MEMORY)
    for file in (short, long, output):
        file.unlink()


def _write_plain_csv(rows, file):
    pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def _repeat_rows(short, long, times):
    with long.open("wb") as output:
        for turn in range(times):
            with short.open("rb") as lines:
                if turn:
                    lines.readline()
                shutil.copyfileobj(lines, output)


def python(setting):
    """Ours goes from a dict to a label. m2cgen's is timed on a ready list, and on the same job."""
    import m2cgen

    for name in ROW_TABLES:
        table = setting.small(name)
        training, test = tables.split(table)
        rules = rulegen.learn(training, "target")
        right = accuracy(rulegen.predict(rules, test), test)
        frame = table.to_pandas()
        held_out, labels = frame.pop("fold") == 0, frame.pop("target")
        inputs = pd.get_dummies(frame, dtype=float).fillna(0)
        parts = [(inputs[rows].to_numpy(), labels[rows]) for rows in (~held_out, held_out)]
        model, peer_right = _as_accurate_a_tree(*parts, right)
        exported, rows = m2cgen.export_to_python(model), test.to_pylist()
        wrapped = _defined(exported + _from_dict(model, frame), "predict")
        # The tree compares in float32 and its export in float64, so a rare row may differ.
        assert np.mean(model.predict(parts[1][0]) == list(map(wrapped, rows))) > 0.99
        works = [
            partial(_each_row, _defined(rulegen.emit(rules, "python"), "predict"), rows),
            partial(_each_row, _defined(exported, "score"), parts[1][0].tolist()),
            partial(_each_row, wrapped, rows),
        ]
        ours, ready, whole = (Cost(cost.seconds / len(test)) for cost in calls(works, repeats=25))
        remarks = (
            f"accuracy {right:.4f} / {peer_right:.4f}, "
            f"{len(rules.rules)} rules / {model.get_n_leaves()} leaves"
        )
        work = f"emitted Python, a row of {name}"
        yield Line(work, ours, "m2cgen, ready list", ready, 1, remarks)
        yield Line(work, ours, "m2cgen, dict to label", whole)


def _from_dict(model, frame):
    """The least code that takes an export from a dict to a label: it reads only what is tested."""
    texts = frame.select_dtypes(exclude="number")
    cells = [f"row[{name!r}] or 0.0" for name in frame if name not in texts]
    for name, column in texts.items():
        cells += [f"row[{name!r}] == {value!r}" for value in sorted(column.dropna().unique())]
    tested = set(model.tree_.feature)
    vector = ", ".join(cell if at in tested else "0.0" for at, cell in enumerate(cells))
    return f"""
CLASSES = {list(model.classes_)!r}
def predict(row):
    shares = score([{vector}])
    return CLASSES[shares.index(max(shares))]
"""


def _as_accurate_a_tree(training, test, wanted):
    """The smallest tree that is as accurate on the test rows, or else the most accurate."""
    from sklearn.tree import DecisionTreeClassifier

    tried = []
    for leaves in np.unique(np.geomspace(2, 2048, 21).astype(int)):
        model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(*training)
        tried.append((model, model.score(*test)))
        if tried[-1][1] >= wanted:
            break
    return max(tried, key=lambda each: each[1])


def _defined(source, name):
    namespace = {"__name__": "exported"}
    exec(source, namespace)
    return namespace[name]


def _each_row(function, rows):
    for row in rows:
        function(row)

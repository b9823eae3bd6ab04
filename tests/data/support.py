from rulegen.data.reader import read_examples, read_inputs
from rulegen.model import Input
from rulegen.options.data import ReadOptions


def values(column):
    return [column.value(row) for row in range(len(column.values))]


def contents(examples):
    """Examples as plain values, for comparing."""
    target = examples.target
    labels = [target.classes[code] if target.classes else code for code in target.values.tolist()]
    columns = examples.table.columns
    return {name: values(column) for name, column in columns.items()} | {target.name: labels}


def learned(source, target="y", **options):
    roles = {k: options.pop(k) for k in ("task", "ignore", "weights", "extras") if k in options}
    return read_examples(source, target, ReadOptions(**options), **roles)


def scored(source, kind, name="x", **options):
    return values(read_inputs(source, [Input(name, kind)], ReadOptions(**options)).columns[name])


def with_column(cells, delimiter=","):
    """The text of a file whose column x has these cells."""
    rows = [("x", "y"), *((cell, "ab"[row % 2]) for row, cell in enumerate(cells))]
    return "".join(delimiter.join(row) + "\n" for row in rows)

"""`rulegen tree`."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rulegen.cli import common
from rulegen.options.learning import TrainingOptions
from rulegen.options.reading import ReadOptions
from rulegen.options.trees import TreeOptions

if TYPE_CHECKING:
    from rulegen.api.trees import TreeStudy
    from rulegen.trees.tracing import NodeTrace

# What can be shown, and in which forms, the usual one first.
_FORMS = {
    "tree": ("text", "svg", "dot", "json"),
    "trace": ("text", "json"),
    "curve": ("text", "svg", "json"),
    "regions": ("svg",),
    "version-space": ("text", "json"),
}
_BY_EXTENSION = {".svg": "svg", ".dot": "dot", ".gv": "dot", ".json": "json"}
_VALIDATING = {"validation", "validation_share", "folds"}
_IMPURITIES = {"gini": "Gini", "squared_error": "variance"}


@common.command()
@click.argument("data")
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--show",
    type=click.Choice(list(_FORMS)),
    default="tree",
    help="The tree (the default), each node's gains, accuracy against size, the "
    "decision regions, or the boundaries of candidate elimination.",
)
@click.option(
    "--to",
    type=click.Choice(_FORMS["tree"]),
    help="The form. By default text, or what the extension of -o says.",
)
@click.option("--columns", nargs=2, metavar="X Y", help="The two number columns of the regions.")
@click.option("--positive", metavar="CLASS", help="The class that the version space describes.")
@common.output_option
@common.json_option
@common.option_group(TreeOptions)
@common.option_group(TrainingOptions)
@common.option_group(ReadOptions)
def command(
    data: str,
    target: str,
    show: str,
    to: str | None,
    columns: tuple[str, str] | None,
    positive: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a decision tree from DATA, and show it or how it was grown.

    \b
    Example:
      rulegen tree weather.csv --target play --preset id3 --show trace
      rulegen tree loans.csv --target decision --preset cart -o tree.svg
    """
    form = _form(show, "json" if as_json else to, output)
    for name, given, view in (
        ("columns", columns, "regions"),
        ("positive", positive, "version-space"),
    ):
        if given and show != view:
            raise click.UsageError(f"--{name} goes with --show {view}")
    growing = TreeOptions.pick(options)
    if not (show == "curve" or growing.needs_validation or growing.needs_folds):
        for name in _VALIDATING & TrainingOptions.pick(options).changed().keys():
            raise click.UsageError(
                f"--{name.replace('_', '-')} goes with --show curve, or with --tree-pruning "
                "reduced_error or cost_complexity"
            )
    from rulegen.api.trees import tree

    study = tree(data, target, **options)
    if show == "regions":
        common.deliver(study.regions_svg(columns or ()), output)
    elif form == "json":
        import json

        plain = _plain(study, show, positive)
        common.deliver(json.dumps(plain, indent=2, ensure_ascii=False, default=str), output)
    else:
        common.deliver(_text(study, show, form, positive), output)


def _form(show: str, asked: str | None, output: str | None) -> str:
    extension = os.path.splitext(output or "")[1].lower()
    if extension in (".png", ".jpg", ".jpeg", ".pdf") and not asked:
        raise click.UsageError(f"pictures are written as SVG or DOT, not as {extension}")
    form = asked or _BY_EXTENSION.get(extension, _FORMS[show][0])
    if form not in _FORMS[show]:
        raise click.UsageError(
            f"--show {show} is written as {' or '.join(_FORMS[show])}, not {form}"
        )
    return form


def _text(study: "TreeStudy", show: str, form: str, positive: str | None) -> str:
    if show == "version-space":
        return str(study.version_space(positive))
    if show == "trace":
        criterion = str(study.tree.options.criterion)
        return "\n\n".join("\n".join(_trace_lines(node, criterion)) for node in study.trace())
    if show == "curve" and form == "svg":
        return study.curve_svg()
    if show == "curve":
        lines = [[str(p.leaves), f"{p.training:.4f}", f"{p.validation:.4f}"] for p in study.curve()]
        return common.text_table(["leaves", "training", "validation"], lines)
    return str(study) if form == "text" else study.svg() if form == "svg" else study.dot()


def _trace_lines(node: "NodeTrace", criterion: str) -> Iterator[str]:
    from rulegen.formats.dsl import condition_text, name_text, value_text
    from rulegen.trees.drawing import rows_text

    path = " AND ".join(map(condition_text, node.path)) or "The root"
    chosen = ", ".join(map(name_text, node.chosen))
    test = f"tests {chosen}" if chosen else "a leaf, by a stopping rule or by pruning"
    if node.weighted_sum_gain is not None:
        test = f"tests a weighted sum of {chosen}, with gain {node.weighted_sum_gain:.6f}"
    impurity = _IMPURITIES.get(criterion, "entropy")
    yield f"{path}: {rows_text(node.rows)}, {impurity} {node.impurity:.6f}; {test}"

    def figures(name: str) -> list[str]:
        values = (getattr(each, name) for each in node.columns)
        return ["too low" if value is None else f"{value:z.6f}" for value in values]

    names = ["gain", "split_information", "gain_ratio"] if impurity == "entropy" else ["gain"]
    if any(each.penalty for each in node.columns):
        names.append("penalty")
    if figures("merit") != figures("gain_ratio" if criterion == "gain_ratio" else "gain"):
        names.append("merit")
    header = ["column", *(name.replace("_", " ") for name in names)]
    cells = [name_text(each.column) for each in node.columns], *map(figures, names)
    if node.columns:
        table = common.text_table(header, zip(*cells, strict=True), "<")
        yield from (f"  {line}" for line in table.splitlines())
    for each in node.columns:
        if each.cuts:
            cuts = ", ".join(f"{value_text(cut)} ({gain:.6f})" for cut, gain in each.cuts)
            yield f"  best cuts of {name_text(each.column)}: {cuts}"


def _plain(study: "TreeStudy", show: str, positive: str | None) -> Any:
    """A view as JSON values."""
    from rulegen.formats.dsl import condition_text
    from rulegen.trees.drawing import tree_values

    if show == "trace":
        return [asdict(n) | {"path": list(map(condition_text, n.path))} for n in study.trace()]
    if show == "curve":
        return list(map(asdict, study.curve()))
    if show == "tree":
        return tree_values(study.tree)
    space = study.version_space(positive)
    return {
        "positive": space.label,
        "specific": space.specific and list(map(condition_text, space.specific.conditions)),
        "general": [list(map(condition_text, rule.conditions)) for rule in space.general],
        "converged": space.has_converged,
        "most_informative": space.most_informative(),
    }

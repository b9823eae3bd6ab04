"""The keywords of the public functions, typed for editors and type checkers.

Written by `python -m tests.project.reference` from the classes beside it, which say what each
means. None leaves an option at its default.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict


class _LearnOptions(TypedDict, total=False):
    style: Literal["list", "points"] | None
    pruner: Literal["list", "classic", "pessimistic", "none"] | None
    prefer: Literal["brevity", "accuracy"] | None
    objective: Literal["accuracy", "risk"] | None
    positive: str | float | None
    let: Mapping[str, str] | None
    monotone: Mapping[str, Literal["up", "down"]] | None
    missing_rank: Mapping[str, Literal["highest", "lowest", "free"]] | None
    step: Mapping[str, float] | None
    actions: Mapping[str, float] | None
    max_rate: float | None
    min_precision: float | None
    linear: bool | None
    class_weights: Mapping[Any, float] | None
    balanced: bool | None
    cost_matrix: Mapping[Any, Mapping[Any, float]] | None
    max_rules: int | None
    max_conditions: int | None
    max_size: int | None
    min_rows: int | None
    size: int | None


class _TrainingOptions(TypedDict, total=False):
    task: Literal["classification", "regression"] | None
    ignore: str | Iterable[str] | None
    weights: Any
    input_costs: Mapping[str, float] | None
    validation: Any
    validation_share: float | None
    folds: int | None
    group: str | None
    time: str | None
    seed: int | None


class _TreeOptions(TypedDict, total=False):
    preset: Literal["id3", "c4.5", "cart"] | None
    criterion: Literal["entropy", "gain_ratio", "gini", "squared_error"] | None
    category_tests: Literal["subsets", "multiway"] | None
    taxonomy: Any
    multivariate: bool | None
    leaves: Literal["constant", "linear"] | None
    max_terms: int | None
    missing_method: Literal["learned", "common", "fractional"] | None
    thresholds: Literal["short", "halfway"] | None
    cost_formula: Literal["nunez", "tan"] | None
    cost_weight: float | None
    max_depth: int | None
    max_leaves: int | None
    min_leaf_rows: int | None
    min_split_rows: int | None
    min_split_share: float | None
    min_impurity: float | None
    min_gain: float | None
    cut_penalty: float | None
    set_penalty: float | None
    wide_cuts: bool | None
    max_bins: int | None
    tree_pruning: (
        Literal["none", "reduced_error", "pessimistic", "raising", "cost_complexity"] | None
    )
    confidence: float | None


class _ReadOptions(TypedDict, total=False):
    categorical: str | Iterable[str] | None
    ordered: Mapping[str, str | float | Iterable[str | float]] | None
    include: str | Iterable[str] | None


class _FileOptions(TypedDict, total=False):
    missing: str | float | Iterable[str | float] | None
    missing_in: Mapping[str, str | float | Iterable[str | float]] | None
    encoding: str | None
    delimiter: str | None
    decimal: Literal["point", "comma"] | None
    date_format: str | Iterable[str] | None
    number: str | Iterable[str] | None
    header: bool | None
    header_line: int | None
    sheet: str | None
    trim: bool | None
    short_lines: Literal["refuse", "pad"] | None
    empty_rows: Literal["skip", "keep"] | None


class _SampleOptions(TypedDict, total=False):
    sample_rows: int | None


class _DatabaseOptions(TypedDict, total=False):
    table: str | None
    query: str | None


class _RefitOptions(TypedDict, total=False):
    prune: bool | None
    extend: bool | None
    unknown_to: str | float | None
    unknown_in: str | Iterable[str] | None


class _TargetOptions(TypedDict, total=False):
    target: str | None


class _PredictOptions(TypedDict, total=False):
    keep: str | Iterable[str] | None
    keep_all: bool | None
    value: str | None
    rule: bool | None
    reason: bool | None
    reasons: int | None
    probabilities: bool | None
    prefix: str | None
    formulas: Literal["escape", "keep"] | None
    json: bool | None


class _EvaluateOptions(TypedDict, total=False):
    by: str | None
    bands: str | None
    positive: str | float | None
    weights: Any
    cost_matrix: Mapping[Any, Mapping[Any, float]] | None
    unlabelled: bool | None


class _VerifyOptions(TypedDict, total=False):
    columns: Mapping[str, str] | None
    keep: str | Iterable[str] | None
    show: int | None


class _SqlReadOptions(TypedDict, total=False):
    dialect: (
        Literal[
            "sqlite",
            "duckdb",
            "postgresql",
            "mariadb",
            "mysql",
            "spark",
            "sqlserver",
            "bigquery",
            "snowflake",
        ]
        | None
    )
    collation: str | None
    alias: str | None
    types: (
        Mapping[
            str,
            Literal[
                "number", "category", "boolean", "date", "timestamp", "integer", "double", "decimal"
            ],
        ]
        | None
    )


class _CheckOptions(TypedDict, total=False):
    min_rows: int | None


class _DiffOptions(TypedDict, total=False):
    examples: int | None


class _ExplainOptions(TypedDict, total=False):
    row: int | None
    towards: str | float | None
    fixed: str | Iterable[str] | None


class _ReportOptions(TypedDict, total=False):
    title: str | None
    examples: int | None


class _SqlOptions(TypedDict, total=False):
    form: Literal["expression", "select", "view", "dbt"] | None
    table: str | None
    view: str | None
    columns: Mapping[str, str] | None
    keep: str | Iterable[str] | None
    stored: (
        Mapping[str, Literal["integer", "decimal", "double", "text", "date", "timestamp"]] | None
    )
    prefix: str | None
    reasons: int | None
    template: str | PathLike[str] | None


class LearnKeywords(
    _LearnOptions,
    _TrainingOptions,
    _TreeOptions,
    _ReadOptions,
    _FileOptions,
    _SampleOptions,
    _DatabaseOptions,
    total=False,
):
    pass


class CrossValidateKeywords(
    _LearnOptions, _TrainingOptions, _TreeOptions, _ReadOptions, _FileOptions, total=False
):
    pass


class TreeKeywords(_TreeOptions, _TrainingOptions, _ReadOptions, _FileOptions, total=False):
    pass


class RefitKeywords(_RefitOptions, _TargetOptions, _ReadOptions, _FileOptions, total=False):
    pruner: Literal["list", "classic", "pessimistic", "none"] | None
    prefer: Literal["brevity", "accuracy"] | None
    objective: Literal["accuracy", "risk"] | None
    positive: str | float | None
    let: Mapping[str, str] | None
    monotone: Mapping[str, Literal["up", "down"]] | None
    missing_rank: Mapping[str, Literal["highest", "lowest", "free"]] | None
    step: Mapping[str, float] | None
    actions: Mapping[str, float] | None
    max_rate: float | None
    min_precision: float | None
    linear: bool | None
    class_weights: Mapping[Any, float] | None
    balanced: bool | None
    cost_matrix: Mapping[Any, Mapping[Any, float]] | None
    max_rules: int | None
    max_conditions: int | None
    max_size: int | None
    min_rows: int | None
    size: int | None
    ignore: str | Iterable[str] | None
    weights: Any
    input_costs: Mapping[str, float] | None
    validation: Any
    validation_share: float | None
    folds: int | None
    group: str | None
    time: str | None
    seed: int | None


class PredictKeywords(_FileOptions, _DatabaseOptions, _PredictOptions, total=False):
    pass


class PredictProbaKeywords(_FileOptions, _DatabaseOptions, total=False):
    pass


class EvaluateKeywords(
    _EvaluateOptions, _TargetOptions, _FileOptions, _DatabaseOptions, total=False
):
    pass


class VerifyKeywords(_VerifyOptions, _DatabaseOptions, _FileOptions, _SqlReadOptions, total=False):
    pass


class CheckKeywords(_CheckOptions, _FileOptions, _TargetOptions, total=False):
    pass


class DiffKeywords(_DiffOptions, _FileOptions, _TargetOptions, total=False):
    pass


class ExplainKeywords(_ExplainOptions, _FileOptions, total=False):
    pass


class ReportKeywords(_ReportOptions, _FileOptions, _EvaluateOptions, _TargetOptions, total=False):
    pass


class SqlReadKeywords(TypedDict, total=False):
    collation: str | None
    alias: str | None
    types: (
        Mapping[
            str,
            Literal[
                "number", "category", "boolean", "date", "timestamp", "integer", "double", "decimal"
            ],
        ]
        | None
    )


class SqlKeywords(_SqlOptions, total=False):
    collation: str | None
    alias: str | None
    types: (
        Mapping[
            str,
            Literal[
                "number", "category", "boolean", "date", "timestamp", "integer", "double", "decimal"
            ],
        ]
        | None
    )


class ClassifierKeywords(_TreeOptions, _ReadOptions, total=False):
    style: Literal["list", "points"] | None
    pruner: Literal["list", "classic", "pessimistic", "none"] | None
    prefer: Literal["brevity", "accuracy"] | None
    objective: Literal["accuracy", "risk"] | None
    positive: str | float | None
    let: Mapping[str, str] | None
    monotone: Mapping[str, Literal["up", "down"]] | None
    missing_rank: Mapping[str, Literal["highest", "lowest", "free"]] | None
    step: Mapping[str, float] | None
    max_rate: float | None
    min_precision: float | None
    class_weights: Mapping[Any, float] | None
    balanced: bool | None
    cost_matrix: Mapping[Any, Mapping[Any, float]] | None
    max_rules: int | None
    max_conditions: int | None
    max_size: int | None
    min_rows: int | None
    size: int | None
    ignore: str | Iterable[str] | None
    input_costs: Mapping[str, float] | None
    validation_share: float | None
    folds: int | None
    group: str | None
    time: str | None
    missing: str | float | Iterable[str | float] | None
    missing_in: Mapping[str, str | float | Iterable[str | float]] | None
    number: str | Iterable[str] | None
    random_state: Any


class RegressorKeywords(_TreeOptions, _ReadOptions, total=False):
    style: Literal["list", "points"] | None
    pruner: Literal["list", "classic", "pessimistic", "none"] | None
    prefer: Literal["brevity", "accuracy"] | None
    let: Mapping[str, str] | None
    monotone: Mapping[str, Literal["up", "down"]] | None
    missing_rank: Mapping[str, Literal["highest", "lowest", "free"]] | None
    step: Mapping[str, float] | None
    linear: bool | None
    max_rules: int | None
    max_conditions: int | None
    max_size: int | None
    min_rows: int | None
    size: int | None
    ignore: str | Iterable[str] | None
    input_costs: Mapping[str, float] | None
    validation_share: float | None
    folds: int | None
    group: str | None
    time: str | None
    missing: str | float | Iterable[str | float] | None
    missing_in: Mapping[str, str | float | Iterable[str | float]] | None
    number: str | Iterable[str] | None
    random_state: Any

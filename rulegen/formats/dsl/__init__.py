"""The rule language. These helpers spell its parts for reports and messages too."""

from rulegen.formats.dsl.printer import (
    condition_text,
    label_text,
    name_text,
    number_text,
    operand_text,
    outcome_text,
    rule_text,
    value_text,
)

__all__ = [
    "condition_text",
    "label_text",
    "name_text",
    "number_text",
    "operand_text",
    "outcome_text",
    "rule_text",
    "value_text",
]

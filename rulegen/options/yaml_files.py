"""YAML as users write it for options and taxonomies."""

from typing import Any

import yaml

from rulegen.atomic import StrPath
from rulegen.errors import OptionError
from rulegen.limits import MAX_NESTING, MAX_YAML_BYTES


def read_yaml(path: StrPath) -> Any:
    """The contents of a YAML file, as `parse_yaml` gives them."""
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from error
    if len(text) > MAX_YAML_BYTES:
        raise OptionError(f"{path} is over the limit of {MAX_YAML_BYTES:,} bytes for a YAML file")
    return parse_yaml(text, str(path))


def parse_yaml(text: str | bytes, source: str) -> Any:
    """Nested dicts and lists of text. Scalars stay text, so that a label `no` is not False.

    >>> parse_yaml("{no: 1, yes: [01]}", "example")
    {'no': '1', 'yes': ['01']}
    """
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise OptionError(f"{source}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise OptionError(f"{source} is not YAML text: {str(error).splitlines()[0]}") from error


class _Loader(yaml.BaseLoader):
    """Refuses deep nesting, repeated keys and aliases, which can multiply a file's size."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(
                problem="write the value out, not an alias", problem_mark=mark
            )
        if self.depth >= MAX_NESTING:
            problem = f"nested deeper than the limit of {MAX_NESTING}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping

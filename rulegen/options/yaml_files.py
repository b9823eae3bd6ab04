"""YAML as users write it for options and taxonomies."""

import re
from typing import Any

import yaml

from rulegen.atomic import StrPath
from rulegen.errors import OptionError
from rulegen.limits import MAX_NESTING, MAX_YAML_BYTES

# What a word processor puts in place of YAML's punctuation would pass for a part of the value.
_TYPOGRAPHIC = re.compile("^[\u2018\u201a\u201c\u201d\u201e\u00ab]|(^|:|^-)\xa0")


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
        problem = str(error).splitlines()[0]
        raise OptionError(f"{source} is not plain text; save it as UTF-8 ({problem})") from error


class _Loader(yaml.BaseLoader):
    """Refuses deep nesting, repeated keys and aliases, which can multiply a file's size."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            raise _fault("write the value out, not an alias", event)
        if self.depth >= MAX_NESTING:
            raise _fault(f"nested deeper than the limit of {MAX_NESTING}", event)
        is_bare = isinstance(event, yaml.ScalarEvent) and not event.style
        if is_bare and (found := _TYPOGRAPHIC.search(event.value)):
            what = "a non-breaking space" if "\xa0" in found[0] else "a curly quote"
            raise _fault(f"{event.value[:40]!r} has {what}; type a plain one", event)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise _fault(f"{key.value!r} is given twice", key)
            seen.add(key.value)
        return mapping


def _fault(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)

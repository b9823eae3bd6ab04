"""dbt renders a model with Jinja before the engine sees it, so text must get past that too."""

import re

from rulegen.errors import OptionError
from rulegen.formats.sql.literals import table_parts

_ESCAPES = {"{": "{{ '{' }}", "\r": "{{ '\\r' }}"}
_ORIGINALS = {escape: original for original, escape in _ESCAPES.items()}


def escape_for_dbt(sql: str) -> str:
    """SQL that Jinja renders as it is.

    >>> print(escape_for_dbt("'{{ a }}'"))
    '{{ '{' }}{ a }}'
    """
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: _ESCAPES[found[0]], sql)


def unescape_from_dbt(model: str) -> str:
    """The inverse of `escape_for_dbt`, which renders nothing."""
    return re.sub("|".join(map(re.escape, _ORIGINALS)), lambda found: _ORIGINALS[found[0]], model)


def relation(table: str) -> str:
    """A reference to another model or, for a name in two parts, to a source.

    >>> print(relation("loans"), relation("bank.loans"))
    {{ ref('loans') }} {{ source('bank', 'loans') }}
    """
    parts = table_parts(table)
    if len(parts) > 2:
        raise OptionError(f"a dbt model reads MODEL or SOURCE.TABLE, not {table!r}")
    function = "ref" if len(parts) == 1 else "source"
    return f"{{{{ {function}({', '.join(map(ascii, parts))}) }}}}"

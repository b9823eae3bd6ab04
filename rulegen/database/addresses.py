"""Telling a database from a file or a frame, without importing any driver."""

import os
import re
from collections.abc import Mapping
from typing import Any

from rulegen.options.database import SampleOptions
lazy from rulegen.data.frames import is_spark_frame

URL_FORM = "write ENGINE://USER@HOST:PORT/DATABASE; in a password after USER:, @ is %40"

_SCHEME = re.compile(r"\s*([A-Za-z][\w+:]+)://")
_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")


def scheme_of(data: Any) -> str | None:
    """What comes before :// in a URL, or None if this is no URL.

    >>> scheme_of("postgresql+psycopg://ann@host/bank"), scheme_of("loans.csv")
    ('postgresql+psycopg', None)
    """
    found = _SCHEME.match(data) if isinstance(data, str) else None
    return found[1].lower() if found else None


def in_database(data: Any, options: Mapping[str, Any]) -> bool:
    """Whether `data` is a database or a Spark DataFrame, or the options take it for one."""
    is_meant = any(options.get(name) is not None for name in SampleOptions.names())
    is_named = (database_file(data) or "").lower().endswith(_SUFFIXES)
    return is_meant or is_named or scheme_of(data) is not None or is_spark_frame(data)


def database_file(data: Any) -> str | None:
    """The path in a sqlite: or duckdb: URL, or a plain path; None for a server or a frame.

    >>> database_file("sqlite:///bank.db?mode=ro"), database_file("duckdb:////data/bank.duckdb")
    ('bank.db', '/data/bank.duckdb')
    """
    scheme = scheme_of(data)
    if scheme is None:
        return os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if scheme.partition("+")[0] not in ("sqlite", "duckdb"):
        return None
    return str(data).partition("://")[2].removeprefix("/").partition("?")[0]

"""A file of text, compressed or not."""

import codecs
import gzip
import logging
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import pyarrow as pa
lazy import chardet

from rulegen.data.source import shown
from rulegen.errors import DataError, OptionError
from rulegen.options.data import FileOptions

log = logging.getLogger("rulegen")

GZIP_MAGIC = b"\x1f\x8b"

_SAMPLE_BYTES = 2**20
# No more code pages than one, since a few words cannot tell them apart.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


class TextFile:
    def __init__(self, path: str, label: str, options: FileOptions) -> None:
        self.path, self.label = path, label
        with open(path, "rb") as file:
            self.is_gzip = file.read(2) == GZIP_MAGIC
        self.encoding = _codec(options.encoding or self._detected_encoding())

    @property
    def is_utf8(self) -> bool:
        return self.encoding == "utf-8-sig"

    def lines(self) -> Iterator[str]:
        with self._open("rt", encoding=self.encoding, newline="") as file:
            try:
                # A program that adds a byte-order mark may not see that there is one.
                yield from (line.lstrip("\ufeff") for line in islice(file, 1))
                yield from file
            except UnicodeDecodeError as error:
                word = _word_at(error.object, error.start, self.encoding)
                raise DataError(
                    f"{self.label} has {word}, which is not {self.encoding.removesuffix('-sig')}; "
                    'name its encoding, as in encoding="cp1252" or encoding="cp1251"'
                ) from None

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Where text proves faulty, `lines` has the message."""
        try:
            yield
        except UnicodeError, pa.ArrowInvalid:
            deque(self.lines(), 0)
            raise

    def texts(self, size: int, left_out: int = 0) -> Iterator[bytes]:
        """The file in UTF-8, in whole lines of about this size, but for its last bytes."""
        rest = b""
        for at, piece in enumerate(self._pieces(size)):
            if not at and (marks := re.match(rb"(\xef\xbb\xbf)+", piece[:9])):
                piece = piece[marks.end() :]
            end = max(0, len(piece) - left_out)
            if cut := piece.rfind(b"\n", 0, end) + 1 or piece.rfind(b"\r", 0, max(0, end - 1)) + 1:
                yield b"".join([rest, memoryview(piece)[:cut]])  # In one copy.
                rest = b""
            rest += piece[cut:]
        if last := rest[: max(0, len(rest) - left_out)]:
            yield last

    def last_lines(self) -> list[bytes]:
        """The lines of the last megabyte or more in UTF-8, of which the first may be cut."""
        can_seek = self.is_utf8 and not self.is_gzip
        start = max(0, os.path.getsize(self.path) - _SAMPLE_BYTES) if can_seek else 0
        return b"".join(deque(self._pieces(_SAMPLE_BYTES, start), 2)).splitlines(keepends=True)

    def _pieces(self, size: int, start: int = 0) -> Iterator[bytes]:
        if self.is_utf8:
            with self._open("rb") as file:
                file.seek(start)
                yield from iter(lambda: file.read(size), b"")
        else:
            with self.decoding(), self._open("rt", encoding=self.encoding, newline="") as file:
                yield from iter(lambda: file.read(size).encode(), b"")

    def _open(self, mode: str, **settings: Any) -> IO[Any]:
        opener: Any = gzip.open if self.is_gzip else open
        return opener(self.path, mode, **settings)

    def _detected_encoding(self) -> str:
        with self._open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        found = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=("ascii", *_ENCODINGS)
        )["encoding"]
        if found is None:
            raise DataError(
                f"{self.label} is not text, nor a table in a known format; "
                "unpack it if it is compressed, or save it as CSV"
            )
        if _codec(found) == "cp1252" and (accent := re.search(rb"[\x80-\xff]", sample)):
            log.warning(
                f"{self.label} is not Unicode, and is read as Windows-1252; if "
                f"{_word_at(sample, accent.start(), found)} looks wrong, give encoding="
            )
        return "utf-8" if found == "ascii" else found


def _word_at(content: bytes, at: int, encoding: str) -> str:
    letters = rb"[A-Za-z\x80-\xff]*"
    before = re.findall(letters + rb"\Z", content[max(0, at - 20) : at])[0]
    after = re.findall(letters, content[at : at + 20])[0]
    return shown((before + after).decode(encoding, "replace"))


def _codec(name: str) -> str:
    try:
        "".encode(name)
        codec = codecs.lookup(name).name
    except LookupError:
        raise OptionError(f"unknown encoding {name!r}") from None
    return "utf-8-sig" if codec == "utf-8" else codec

"""A closing comment by which an export that is not read back is known to be untouched."""

import zlib


def stamped(text: str, comment: str) -> str:
    """The text and a line with its checksum. `comment` is the language's, with {} for the words."""
    checksum = zlib.crc32("".join(text.split()).encode())
    return f"{text}{comment.format(f'rulegen checksum {checksum:08x}')}\n"


def is_untouched(text: str, comment: str) -> bool:
    """White space does not count, so other line ends are no edit."""
    body = text.rstrip().rpartition("\n")[0] + "\n"
    return stamped(body, comment).split() == text.split()

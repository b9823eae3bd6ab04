"""`#` comments, as the rule language and Python share them."""

from collections import deque
from collections.abc import Iterable

from rulegen.formats.parsing import Token
from rulegen.model import Comments
from rulegen.model.rules import NO_COMMENTS


def comment_text(comment: str) -> str:
    """A comment with its `#`.

    >>> comment_text("Agreed in May"), comment_text("### Fraud")
    ('# Agreed in May', '#### Fraud')
    """
    return ("#" if comment.lstrip(" ").startswith("#") else "# ") + comment if comment else "#"


def _content(token: Token) -> str:
    text = token[1:].rstrip()
    return text if text.lstrip(" ").startswith("#") else text.removeprefix(" ")


class CommentQueue:
    """A text's comments, handed out to its statements in order."""

    def __init__(self, tokens: Iterable[Token], text: str) -> None:
        self._waiting = deque(tokens)
        self._text = text

    def take(self, start: int, end: int) -> Comments:
        """The comments not yet taken, up to the end of the line of a statement at start:end.

        The last one that ends a line of the statement stays beside it; the others go above.
        """
        if not self._waiting:
            return NO_COMMENTS
        taken = []
        while self._waiting and self._belongs(self._waiting[0], end):
            taken.append(self._waiting.popleft())
        beside = None
        if taken and taken[-1].start_pos > start:
            beside = _content(taken.pop())
        return Comments(tuple(map(_content, taken)), beside)

    def rest(self) -> tuple[str, ...]:
        return tuple(map(_content, self._waiting))

    def _belongs(self, comment: Token, end: int) -> bool:
        position = comment.start_pos
        while end < position and self._text[end] != "\n" and self._text[end].isspace():
            end += 1
        return position <= end

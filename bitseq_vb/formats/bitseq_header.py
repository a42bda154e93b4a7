"""The `#` lines that open each of BitSeq's files, which it reads as a bag of words."""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile

_WORD = re.compile(r'[^\s#,;"]+')


class Header:
    """Any word is a flag, and a word before a whole number is a key."""

    def __init__(self, lines: Iterable[str]) -> None:
        comments = takewhile(
            lambda line: line.lstrip('"').startswith("#"), filter(str.strip, lines)
        )
        words = [word for line in comments for word in _WORD.findall(line)]
        self.flags = set(words)
        self.numbers = {
            key: int(value) for key, value in pairwise(words) if re.fullmatch(r"\d{1,18}", value)
        }

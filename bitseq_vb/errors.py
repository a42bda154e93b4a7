"""The one exception that users are meant to see."""

import os


class InputError(Exception):
    """Something is wrong with what the user gave us. Says where, what, and how to mend it."""

    def __init__(self, source: str | os.PathLike[str], cause: str, remedy: str) -> None:
        super().__init__(os.fspath(source), cause, remedy)
        self.source, self.cause, self.remedy = self.args

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}. {self.remedy}."

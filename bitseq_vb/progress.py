"""How long jobs tell their caller where they are."""


class Progress:
    """Says nothing. The command line's subclass draws a bar."""

    def begin(self, stage: str, total_bytes: int | None = None) -> None:
        """A new stage starts, and so the one before has ended."""

    def advance(self, byte_count: int) -> None:
        """This much more of the stage's input has been read."""


SILENT = Progress()

"""How long work reports where it is."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Report a stage in the analyst's words; a total of 0 means its length is unknown.

        Raises `Cancelled` once the user has stopped the work, so call it at least every second or so.
        """


def silent(stage: str, done: int = 0, total: int = 0) -> None:
    """The progress of work that nobody watches."""

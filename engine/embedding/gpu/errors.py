"""The two failures that the back end recovers from. Any other exception is a bug, and is never swallowed."""


class GpuError(Exception):
    """The GPU cannot do the work, for the reason in the message; the CPU can."""

    def __init__(self, reason: str) -> None:
        super().__init__(" ".join(reason.split()))  # it ends up in one-line messages


class OutOfMemory(GpuError):
    """The GPU might do the work in smaller batches."""

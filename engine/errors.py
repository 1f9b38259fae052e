"""The ways a request ends without a result."""


class InputError(ValueError):
    """A refusal. The message is one line that says what was wrong, where, and what to do."""


class Cancelled(Exception):
    """The user stopped the work."""

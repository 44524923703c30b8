"""The error that a user can fix."""


class InputError(ValueError):
    """Input that Tenfold cannot use. The message names the cause and the way out."""

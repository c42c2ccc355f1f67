"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Wrong input or usage. The message names the file, the line where there is one, and the cause."""

"""The errors that users are meant to read."""


class ClipError(Exception):
    """A clip cannot be separated. The message is one line that gives the cause and the remedy."""


class UsageError(ValueError):
    """An option or a config file is wrong, whatever the clip."""

"""Errors that a user can mend. Each message is one line: file, place, cause, remedy."""


class HbdsegError(Exception):
    exit_status = 1


class DataError(HbdsegError):
    """An input cannot be analysed as it is."""


class UsageError(HbdsegError):
    """The options are out of range or contradict each other."""

    exit_status = 2

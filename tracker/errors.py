"""Errors that users see: one line that names the cause and the remedy."""


class FacewireError(Exception):
    """Something failed while running."""

    exit_status = 1


class BadInput(FacewireError, ValueError):
    """A file, flag or value cannot be used."""

    exit_status = 2

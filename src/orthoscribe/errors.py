"""Mistakes that a user can mend. Each message gives the cause and, where there is one, the remedy."""

from typing import Any


def printable(text: str) -> str:
    """Return a user's or a server's text without the characters that would steer a terminal or break XML."""
    return "".join(filter(str.isprintable, text))


class OrthoscribeError(Exception):
    """The root of every error that orthoscribe raises on purpose."""


class UsageError(OrthoscribeError, ValueError):
    """An argument is out of range, or a call came at the wrong time."""


class MissingAreaError(UsageError):
    """A web service was given with nothing to say which of its ground is meant."""


class ImageError(OrthoscribeError):
    """An image cannot be read."""


class DamagedImageError(ImageError):
    """Some of the pixels of the file at `path` cannot be read."""

    path: object


class VectorError(OrthoscribeError):
    """A vector file cannot be read, or does not fit its image."""


class LabelError(OrthoscribeError):
    """Labels cannot be read, do not fit their images, or are too few to learn from."""


class ModelError(OrthoscribeError):
    """A model cannot be loaded, or cannot work on an image."""


class OutputError(OrthoscribeError):
    """A result cannot be written."""


class WorkerError(OrthoscribeError):
    """A worker or a scheduler cannot be used, or was lost."""


class PartlyDoneError(ImageError):
    """Some files of a folder could not be used. `failed` has the cause for each, and `result` is that of the rest."""

    failed: dict[Any, str]
    result: Any


class ProjectError(OrthoscribeError):
    """A project cannot be opened or saved."""


class ProjectPlaceError(ProjectError):
    """A project cannot be made where it was to be, or the one there is of other ground."""


class MissingImageError(ProjectError):
    """A project's image is no longer where the project left it."""


class MissingAddressError(MissingImageError):
    """A project's image is on the web, and its address has not been given again."""


class OutOfDateError(ProjectError):
    """An action was made on a state of the project that another window has since changed."""

    def __init__(self) -> None:
        super().__init__("The project was changed in another window, so that action was not done. Try it again.")

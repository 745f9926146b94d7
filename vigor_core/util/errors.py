"""The errors that users can act on. Each message names the cause and the remedy."""


class VigorError(Exception):
    """Bad input or a missing part, as opposed to a bug."""


class ClipError(VigorError):
    """A clip cannot be read, or is past a limit."""


class DamagedRecordError(VigorError):
    """A stored JSON file cannot be parsed."""


class ModelError(VigorError):
    """A checkpoint is not the model that was asked for."""


class MissingPackageError(VigorError):
    """A package that this feature needs is not installed."""


class FileInUseError(VigorError):
    """Another program holds a file open, so Windows will not replace or delete it."""


class DivergedError(VigorError):
    """Training gave a NaN, so the weights in hand are not worth saving."""

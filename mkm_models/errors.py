"""The errors that the package raises on purpose. Each message names the cause and, where there is one, the way out."""


class MKMError(Exception):
    """Base of every deliberate error."""


class InputError(MKMError, ValueError):
    """Data, parameters or options that cannot be used."""


class UnboundedError(InputError):
    """Parameters for which the problem has no finite optimum."""


class LimitError(InputError):
    """A file or model beyond one of the size limits."""


class UnsupportedError(InputError):
    """A solver or file format that is missing, or cannot take this model."""


class SolverError(MKMError, RuntimeError):
    """A solver failed while it was running."""

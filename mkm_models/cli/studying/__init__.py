"""`inspect`, `compare`, `tune` and `reproduce`."""

from .commands import inspect, reproduce, tune
from .comparing import compare

__all__ = ["compare", "inspect", "reproduce", "tune"]

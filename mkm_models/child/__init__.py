"""Child processes, for work that may crash or refuse to stop.

`process.Child` is the one supervisor: it starts a process, exchanges objects with it, and sees to it that nothing
outlives the parent. It has three uses. `supervised` runs the whole program, `isolated` runs one call of a solver, and a
`Worker` runs one task of a study after another.
"""

from .isolated import isolated
from .process import CAN_FORK, Crashed, Hung
from .program import supervised
from .worker import Worker

__all__ = ["CAN_FORK", "Crashed", "Hung", "Worker", "isolated", "supervised"]

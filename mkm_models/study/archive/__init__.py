"""A folder with all that a referee needs of a study, and running that study again."""

from .replicating import Replication, replicate
from .writing import Archive

__all__ = ["Archive", "Replication", "replicate"]

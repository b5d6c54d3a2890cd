"""The table of runs: its columns, its files, and what its rows say of one another."""

from .reading import Runs, read_runs

__all__ = ["Runs", "read_runs"]

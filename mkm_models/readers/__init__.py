"""Model files as Pyomo models.

SCIP parses the file. Before that, `lp_text` and `mps_text` respell what other programs write and SCIP would not take.
After it, `devices` removes the helper variables and rows that stand for what a format lacks, and `components` builds
the model.
"""

from .reading import is_model_file, read_model

__all__ = ["is_model_file", "read_model"]

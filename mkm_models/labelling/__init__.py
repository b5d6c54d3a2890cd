"""`mkm label`: read a table that has a few labels, learn the others, and enter them in a copy of the user's file."""

from .job import Labelled, label_file

__all__ = ["Labelled", "label_file"]

"""The classifier with nothing to set."""

"""A file for each way to write maximum margin clustering."""

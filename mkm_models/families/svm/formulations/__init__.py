"""A file for each way to write the support vector machine."""

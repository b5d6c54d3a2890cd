"""A file for each way to write Maximum K-Min."""

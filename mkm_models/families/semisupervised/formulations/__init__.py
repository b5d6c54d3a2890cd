"""A file for each way to write SMKM and the S3VM."""

"""A file for each way to write the squared-hinge S3VM."""

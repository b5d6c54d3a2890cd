"""The files that users keep, each with a format and a version."""

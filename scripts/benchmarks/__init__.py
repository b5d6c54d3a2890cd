"""The studies of scripts/benchmark.py. Each is a function that takes a `Bench`, and returns its runs."""

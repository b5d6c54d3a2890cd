"""The exact arithmetic behind the checker of `switch`. A double is a fraction, so Python's integers hold it whole."""

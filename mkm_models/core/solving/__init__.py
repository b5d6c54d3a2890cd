"""The ways from a problem to a checked answer."""

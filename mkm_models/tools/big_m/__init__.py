"""The big Ms of a model: whether they are large enough, and how small they may be."""

"""Tools that study a formulation. Each works on a model's `Form`, and leaves the model as it was."""

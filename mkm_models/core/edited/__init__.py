"""Solving a Pyomo model as it stands: the user's own, or one of ours that they have edited."""

"""Numerical methods of our own. NumPy in, NumPy out: they know no problem, and no Pyomo."""

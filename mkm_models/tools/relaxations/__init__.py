"""The continuous relaxation: which rows it implies, and whether it lies inside another."""

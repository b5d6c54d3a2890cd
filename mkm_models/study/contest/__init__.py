"""A study from its definition to its runs: who competes on what, and what one run records."""

"""A module for each solver, with `solve(form, settings, clock) -> Outcome`. The catalogue imports one on first use."""

"""The convex hull of the integer points, in exact arithmetic."""

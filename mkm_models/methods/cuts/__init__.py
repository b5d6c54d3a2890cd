"""The method `branch-and-cut`: branch on signs, and bound by a semidefinite relaxation with cuts."""

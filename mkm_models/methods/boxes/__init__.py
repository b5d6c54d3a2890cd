"""The method `boxes`: branch on a box around the few numbers of a linear classifier."""

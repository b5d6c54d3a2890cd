"""The method `low-rank`: the semidefinite relaxation of clustering, at thousands of points."""

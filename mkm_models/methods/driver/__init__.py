"""The one driver of all tree searches: subtrees, threads, Dask, checkpoints and certificates."""

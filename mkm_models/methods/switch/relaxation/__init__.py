"""The convex program that is left at a node when the open binaries leave their rows loose, and how it is solved."""

"""A module for each kind of file, from bytes to a `Table` of cells that have no meaning yet."""

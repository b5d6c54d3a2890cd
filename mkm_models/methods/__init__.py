"""Our own exact methods, a folder each. They take and give plain numbers, and know no problem and no Pyomo."""

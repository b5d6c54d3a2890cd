"""What the checkers of certificates share. No checker imports a search, even indirectly."""

"""The search for any model whose binaries only switch rows."""

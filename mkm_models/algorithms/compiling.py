"""The decorators that hand a function to Numba."""

import numba
from numba.extending import register_jitable

# Sums may be reordered so that they vectorise. Infinities keep their meaning.
ARITHMETIC = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}

# For a function that Python calls. Its machine code is kept on disk.
compiled = numba.njit(cache=True, nogil=True, **ARITHMETIC)

# For one that only compiled functions call. With no entry from Python to build, it compiles faster.
inner = register_jitable(**ARITHMETIC)

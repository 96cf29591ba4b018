"""Vector instructions for Numba's kernels, and the cache of compiled code."""

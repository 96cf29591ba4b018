"""The fused engine on CPUs, in Numba."""

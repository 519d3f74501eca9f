"""Item response theory on fast numba kernels."""

"""What the numba kernels share: compilation, vector arithmetic, threads and a small solver."""

from irtlib.compiled.jit import kernel
from irtlib.compiled.threads import map_in_threads, set_threads, split_rows

__all__ = ["kernel", "map_in_threads", "set_threads", "split_rows"]

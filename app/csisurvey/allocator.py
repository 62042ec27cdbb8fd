"""When the C library hands freed memory back to the system. Only glibc's is adjusted."""

import ctypes
import platform

IS_GLIBC = platform.libc_ver()[0] == "glibc"
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # options of mallopt(3)


def keep_freed_memory() -> None:
    """Reuse the pages of NumPy's temporary arrays. Asking the system for new ones took a tenth of a training."""
    if IS_GLIBC:
        for option, megabytes in (M_TRIM_THRESHOLD, 128), (M_TOP_PAD, 16), (M_MMAP_THRESHOLD, 32):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


def return_freed_memory() -> None:
    if IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)

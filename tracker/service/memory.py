"""Keeping the compiler's library out of the daemon's resident memory."""

import ctypes
import mmap
import re
import sys
from pathlib import Path

# A mapping that cannot be written and has no page of its own is a plain copy of its file.
_CLEAN_MAPPING = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) r-.p .*/libllvmlite\.so\n(?:[A-Z].*\n)*?Anonymous: +0 kB$", re.MULTILINE
)


def release_compiler() -> None:
    """Unmap LLVM's 60 MB of code, which loads the kernels and then lies idle. Linux maps a page again if it is used."""
    if sys.platform == "linux":
        for mapping in _CLEAN_MAPPING.finditer(Path("/proc/self/smaps").read_bytes()):
            start, end = (int(address, 16) for address in mapping.groups())
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)

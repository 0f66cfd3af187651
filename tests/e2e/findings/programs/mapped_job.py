"""Scans a large file through a mapping, which no census sees."""

import mmap
import tempfile

with tempfile.TemporaryFile() as file:
    file.truncate(200_000_000)
    mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ).find(b"needle")

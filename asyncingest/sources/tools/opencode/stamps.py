"""Stamps for OpenCode's origins, each of which is several files."""

import os
from contextlib import suppress

from asyncingest.stamps import Stamp, take_stamp


def of_database(path: str) -> Stamp:
    """Stamp a database and its log, in a way that our own reading does not alter."""
    real = os.path.realpath(path) if os.path.islink(path) else path
    # Reading creates an empty log, and as root changes a log's owner, and so its ctime.
    size, modified, _, inode = take_stamp(f"{real}-wal")
    return take_stamp(path) + ((size, modified, modified, inode) if size else (0, 0, 0, 0))


def of_tree(path: str) -> Stamp:
    """Fold the stamps of a whole JSON tree into one."""
    size = modified = changed = mixed = 0
    folders = [(os.path.join(path, kind), True) for kind in ("session", "message", "part")]
    while folders:
        folder, is_top = folders.pop()
        # What cannot be listed is missing from the stamp, which changes once it can be.
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if is_top:
                    folders.append((entry.path, False))
                    continue
                with suppress(OSError):
                    status = entry.stat()
                    size += status.st_size
                    modified = max(modified, status.st_mtime_ns)
                    changed = max(changed, status.st_ctime_ns)
                    mixed += status.st_ino + status.st_ctime_ns
    return size, modified, changed, mixed % (1 << 63)

"""Tell that a file has not changed, without reading it."""

import os
import time

# Size, mtime, ctime and inode; four more for each further file that belongs to the source.
Stamp = tuple[int, ...]

_SECOND = 1_000_000_000
_FINE_SLACK = _SECOND // 10
_COARSE_SLACK = 2 * _SECOND  # FAT counts in two seconds.


def stamp_of(stat: os.stat_result) -> Stamp:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def take_stamp(path: str | os.PathLike[str]) -> Stamp:
    """Stamp the file at *path*. A missing one has a stamp of zeros."""
    try:
        return stamp_of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return 0, 0, 0, 0


def is_settled(stamp: Stamp) -> bool:
    """Tell whether any change from now on is sure to alter it."""
    # Timestamps are coarse: a second write in the same tick can leave the stamp as it was.
    changed_at = max(*stamp[1::4], *stamp[2::4])
    slack = _FINE_SLACK if changed_at % (_SECOND // 100) else _COARSE_SLACK
    return time.time_ns() - changed_at > slack

"""List the files under a folder, whatever links lie in it."""

import errno
import os
from collections.abc import Callable, Iterator
from operator import attrgetter

# A path that leads nowhere: it was removed meanwhile, or is a dangling or circular link.
NOTHING_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def walk(root: str, on_error: Callable[[str, OSError], None]) -> Iterator[str]:
    """Yield everything under *root* but folders, in a fixed order, entering each folder once."""
    entered: set[tuple[int, int]] = set()
    folders: list[str] = [root]
    links: list[str] = []  # Followed last, so that a folder is found under its own name.
    while folders or links:
        folder = (folders or links).pop()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in entered and status.st_ino:
                continue
            entered.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError as error:
            if error.errno not in NOTHING_THERE:
                on_error(folder, error)
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.is_symlink() and os.path.isdir(entry.path):
                links.append(entry.path)
            else:
                yield entry.path

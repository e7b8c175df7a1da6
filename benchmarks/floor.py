"""The least that a first run must do: hash every byte under a folder, on all cores."""

import os
import sys
from hashlib import sha256
from threading import Thread


def drain(paths) -> None:
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            sha256(file.read())


if __name__ == "__main__":
    queue = iter([f"{top}/{name}" for top, _, names in os.walk(sys.argv[1]) for name in names])
    for _ in range(os.cpu_count() or 1):
        Thread(target=drain, args=(queue,)).start()

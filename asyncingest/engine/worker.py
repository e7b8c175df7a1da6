"""A worker process: runs the step on each batch that arrives on stdin, until stdin closes."""

import gc
import os
import pickle
import sys
import threading
import time
from importlib import import_module
from typing import IO, NoReturn

import msgspec

READY = b"ready"

_LENGTH_BYTES = 8
_PARENT_POLL_SECONDS = 0.2


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Return the next message, or raise `EOFError` if the other end has gone."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    message = pipe.read(length)
    if not length or len(message) < length:
        raise EOFError
    return message


def serve(parent: int) -> NoReturn:
    threading.Thread(target=_exit_without, args=(parent,), daemon=True).start()
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a plugin prints must not pass for a reply.
    try:
        gc.disable()
        from asyncingest.engine.step import Step

        import_module("asyncingest.ledger.candidates")  # A broken install must fail the start.
        step = Step(pickle.loads(receive(requests)))
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        send(replies, READY)
        while True:
            send(replies, msgspec.msgpack.encode(step(pickle.loads(receive(requests)))))
    finally:
        os._exit(0)


def _exit_without(parent: int) -> NoReturn:
    """Do not outlive a killed parent, even in the middle of a huge file."""
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(0)

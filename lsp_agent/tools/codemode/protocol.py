"""What passes between us and the VM's process: JSON, each message after its length. prelude.js is the other end."""

import struct
from typing import Any

import msgspec

LENGTH = struct.Struct(">I")
MEMORY = 256 << 20


class Message(msgspec.Struct, tag_field="type", tag=str.lower):
    """A message from a script. A script can forge any of them, so none is trusted."""


class Print(Message):
    """The script has printed something."""

    text: str


class Ask(Message):
    """The script wants a tool called or found, or a text classified. The answer carries the same `id`."""

    id: int
    verb: str
    body: dict[str, Any]


class Done(Message):
    """The script has returned, and left this `state`."""

    state: str  # JSON


class Failed(Message):
    """The script has thrown an error, or the VM has stopped."""

    error: str
    fatal: bool = False  # the process is ending


class Idle(Message):
    """The script can go no further until it gets an answer."""


Said = Print | Ask | Done | Failed | Idle


def framed(message: bytes) -> bytes:
    """Puts a message's length in front of it."""
    return LENGTH.pack(len(message)) + message

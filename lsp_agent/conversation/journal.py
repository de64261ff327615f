"""A conversation is its journal: JSON Lines, only ever appended to."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec

from lsp_agent import storage
from lsp_agent.conversation.history import History
from lsp_agent.conversation.records import VERSION, Header, Record, in_force
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import ToolResult
from lsp_agent.text.clean import well_formed_data

_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def journal_path(state: Path, id: str) -> Path:
    """Returns the file of a conversation's journal."""
    return state / "conversations" / f"{storage.valid_id(id)}.jsonl"


def unknown_conversation(id: str) -> UsageError:
    """Makes the error for an id that names no conversation."""
    return UsageError(f"There is no conversation {id} here. `lsp-agent conversations` lists them.")


def read_header(path: Path) -> Header:
    """Reads a journal's first line, and refuses a newer format."""
    try:
        with open(path, "rb") as file:
            line = file.readline()
        storage.require_version(path, msgspec.json.decode(line)["version"], VERSION)
        return msgspec.json.decode(line, type=Header)
    except FileNotFoundError:
        raise unknown_conversation(path.stem) from None
    except (msgspec.DecodeError, LookupError, TypeError) as error:
        raise AgentError(f"{path} is damaged ({error}). Start a new conversation.") from error


def read_records(path: Path) -> list[Record]:
    """Returns the whole records that are in force. A kill, a power cut or a full disk may have torn the last."""
    read_header(path)
    try:
        return in_force(_decoder.decode_lines(path.read_bytes().partition(b"\n")[2].rpartition(b"\n")[0]))
    except msgspec.DecodeError as error:
        raise AgentError(f"{path} is damaged ({error}). Start a new conversation.") from error


def create_journal(path: Path, root: Path, records: Iterable[Record] = ()) -> None:
    """Writes a new journal."""
    header = Header(VERSION, time.time(), os.fsencode(root).decode(errors="replace"))
    storage.write_private(path, msgspec.json.Encoder().encode_lines([header, *records]))


class Journal:
    """Appends to a conversation that the caller has claimed. With no path, it is in memory alone."""

    def __init__(self, id: str, path: Path | None, records: Iterable[Record] = ()) -> None:
        self.id = id
        self.records = list(records)  # kept only where there is no file
        self.history = History(read_records(path) if path else self.records)
        self._path = path
        self._file: BinaryIO | None = None
        if not self.history.waiting:
            self.answer_the_rest("Interrupted. The call may or may not have taken effect; look before you repeat it.")

    def append(self, record: Record) -> None:
        """Adds a record. Its text is made valid Unicode first, since it is bound for JSON and for a model."""
        record = well_formed_data(record)
        if self._path:
            self._file = self._file or self._open(self._path)
            try:
                data = memoryview(msgspec.json.encode(record) + b"\n")
                while data:
                    data = data[self._file.write(data) :]
            except OSError:
                self.close()  # opening it again drops the torn record
                raise
        else:
            self.records.append(record)
        self.history.take(record)

    def answer_the_rest(self, text: str) -> None:
        """Gives each call that has no result a failed one."""
        for call in self.history.unanswered():
            self.append(ToolResult(call.id, text, failed=True))

    def sync(self) -> None:
        """Makes the records survive a power cut. They survive a kill without this."""
        if self._file:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        """Closes the file. The next record opens it again."""
        if self._file:
            self._file.close()
            self._file = None

    @staticmethod
    def _open(path: Path) -> BinaryIO:
        if (header := read_header(path)).version < VERSION:  # so that an older lsp-agent refuses it by name
            newer = msgspec.json.encode(msgspec.structs.replace(header, version=VERSION))
            storage.write_private(path, newer + b"\n" + path.read_bytes().partition(b"\n")[2])
        file = open(path, "r+b", buffering=0)  # noqa: SIM115
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            file.truncate(file.seek(path.read_bytes().rfind(b"\n") + 1))
        return file

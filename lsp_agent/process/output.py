"""A program's output as plain text, in bounded memory and on bounded disk."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from lsp_agent import storage

ROOM = 28_000  # characters of output in one result
LARGEST_LOG, MOST_LOGS = 8 << 20, 50
_LOG_HEAD = 1 << 20
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])?")
_CURSOR_UP = r"\x1b\[(\d{0,3})[AF]\r?(?:\x1b\[[01]?G)?"
_ERASE_ABOVE = re.compile(_CURSOR_UP + r"\x1b\[[02]?[JK]")  # how a display of several lines starts its next frame
_OPEN_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*|\][^\a\x1b\n]*\x1b?|[ -/]*)"
_UNFINISHED = re.compile(rf"(?:{_CURSOR_UP}(?:{_OPEN_ESCAPE})?|{_OPEN_ESCAPE}|\r)\Z")
_TO_FIRST_COLUMN = re.compile(r"\x1b\[[01]?G")
_LONGEST_ESCAPE, _WIDEST_FRAME = 256, 2000


class Excerpt:
    """The start and the end of a text that arrives in pieces."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._pieces: list[str] = []
        self._kept = self._dropped = 0

    @property
    def overflowed(self) -> bool:
        """Whether more was added than it has room for."""
        return bool(self._dropped) or self._kept > self._room

    def add(self, text: str) -> None:
        """Appends a piece, and forgets the middle once there is too much."""
        self._pieces.append(text)
        self._kept += len(text)
        if self._kept > 2 * self._room:
            self._squeeze()

    def erase(self, lines: int) -> None:
        """Forgets the last lines, as far as they are in the end that it keeps."""
        start = self._pieces[:1] if self._dropped else []
        end = "".join(self._pieces[len(start) :])
        kept = "".join(f"{line}\n" for line in end.split("\n")[: -lines - 1])
        self._pieces = [*start, kept]
        self._kept -= len(end) - len(kept)

    def peek(self, remedy: str = "") -> str:
        """Returns all that was added since the last `take`, or its two ends."""
        if not self.overflowed:
            return "".join(self._pieces)
        self._squeeze()
        head, tail = self._pieces
        # Whole lines, or else a `…`, by which half of a secret is recognised and masked.
        first, last = head.rpartition("\n")[0], tail.partition("\n")[2]
        cut = self._dropped + self._kept - len(first or head) - len(last or tail)
        return f"{first or head + '…'}\n\n[Cut: {cut:,} characters.{remedy}]\n\n{last or '…' + tail}"

    def take(self, remedy: str = "") -> str:
        """Returns the same as `peek`, and starts again empty."""
        text = self.peek(remedy)
        self._pieces, self._kept, self._dropped = [], 0, 0
        return text

    def _squeeze(self) -> None:
        text, head, excess = "".join(self._pieces), self._room // 3, max(self._kept - self._room, 0)
        self._pieces = [text[:head], text[head + excess :]]
        self._kept, self._dropped = self._kept - excess, self._dropped + excess


class Log:
    """A file that keeps the start of the output and its latest part. It is made only when it is needed."""

    def __init__(self, path: Path, mask: Callable[[str], str] = str) -> None:
        self.path, self._mask = path, mask
        self._early: str | None = ""
        self._file: BinaryIO | None = None

    def add(self, text: str) -> None:
        """Appends text, in memory until there is more than one result holds."""
        if self._early is not None:
            self._early += text
            if len(self._early) > ROOM:
                self.open()
        elif self._file:
            with suppress(OSError):  # a full disk must not stop the command
                self._file.write(self._mask(text).encode())
                if self._file.tell() > LARGEST_LOG:
                    self._drop_the_middle(self._file)

    def open(self) -> Path:
        """Makes the file now, and returns its path."""
        early, self._early = self._early, None
        if early is not None:
            with suppress(OSError):
                storage.keep_newest(storage.private_folder(self.path.parent), MOST_LOGS - 1, "*.log")
                self._file = open(self.path, "w+b", buffering=0, opener=storage.private_opener)  # noqa: SIM115
                self._file.write(self._mask(early).encode())
        return self.path

    def close(self) -> None:
        """Closes the file, if it was made."""
        if self._file:
            self._file.close()
        self._file = None

    @staticmethod
    def _drop_the_middle(file: BinaryIO) -> None:
        file.seek(-_LOG_HEAD, 2)
        latest = file.read().partition(b"\n")[2]
        file.seek(0)
        file.seek(file.read(_LOG_HEAD).rfind(b"\n") + 1)
        file.write(b"[Cut: the output is too long to keep whole.]\n" + latest)
        file.truncate()


class Output:
    """Decodes what a program prints, and hands it to the log, to listeners, and to whoever takes it next."""

    def __init__(self, log: Path, *, terminal: bool, mask: Callable[[str], str] = str) -> None:
        self.log = Log(log, mask)
        self._unread = Excerpt(ROOM)
        self._line = ""  # the unread last line, which the program may yet draw over
        self._redrawn = False
        self.was_cut = False  # whether the last `take` left the middle out
        self.listeners: list[Callable[[str], None]] = [self._add_unread, self.log.add]
        self._terminal = terminal
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""  # the start of an escape sequence or of a line ending

    def add(self, data: bytes, *, final: bool = False) -> None:
        """Takes the next bytes that the program printed."""
        text, self._held = self._held + self._decoder.decode(data, final), ""
        if not final and (unfinished := _UNFINISHED.search(text, max(len(text) - _LONGEST_ESCAPE, 0))):
            text, self._held = text[: unfinished.start()], unfinished[0]
        first, *rest = _ERASE_ABOVE.split(text)
        self._pass_on(first)
        for count, following in zip(rest[::2], rest[1::2], strict=True):
            self._unread.erase(int(count or 1) or 1)
            self._line, self._redrawn = "", True
            self._pass_on(following)

    def listen(self, listener: Callable[[str], None]) -> None:
        """Adds a listener, which first hears what nobody has taken yet."""
        self.listeners.append(listener)
        if unread := self._unread.peek() + self._line:
            listener(unread)

    def take(self) -> str:
        """Returns what nobody has taken yet. A line that was redrawn is given once, as it last stood."""
        self._unread.add(self._line)
        self.was_cut = self._unread.overflowed
        text = self._unread.take(f" Read them, with offset and limit, from {self.log.path} ")
        if self._redrawn and not self._terminal:  # it may have been a file whose lines end in CR
            text = text.rstrip("\n") + "\n[Text that a carriage return or cursor movement drew over is left out.]"
        self._line, self._redrawn = "", False
        return text

    def close(self) -> None:
        """Takes in what was held back, and closes the log."""
        self.add(b"", final=True)
        self.log.close()

    def _pass_on(self, text: str) -> None:
        text = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", text)).replace("\0", "\ufffd")
        if self._terminal:
            text = text.replace("\r\n", "\n").replace("\n\r", "\n")
        for listener in self.listeners if text else ():
            listener(text)

    def _add_unread(self, text: str) -> None:
        text = self._line + text
        if "\r" in text or "\b" in text:
            shown = "\n".join(map(_last_frame, text.split("\n")))
            self._redrawn |= shown.replace("\r", "") != text.replace("\r", "")
            text = shown
        line_start = text.rfind("\n") + 1
        if len(text) - line_start > _WIDEST_FRAME:
            line_start = len(text)
        self._unread.add(text[:line_start])
        self._line = text[line_start:]


def _last_frame(line: str) -> str:
    """What is left of a line that carriage returns or backspaces drew over, such as a progress bar."""
    # In UTF-16, the NUL between CR and LF has become U+FFFD.
    drawn = line.removesuffix("\r\ufffd").rstrip("\r")
    last = drawn.rpartition("\r")[2]
    if "\b" in last:
        shown: list[str] = []
        for character in last:
            if character == "\b":
                del shown[-1:]
            else:
                shown.append(character)
        last = "".join(shown)
    return last + line[len(drawn) :][-2:]

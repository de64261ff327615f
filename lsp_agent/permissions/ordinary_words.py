"""Tells which secret values are also ordinary words of the project, such as a password that is the project's name.

Masking one everywhere would blot out paths and code, and the gaps would give it away.
"""

import os
import re
from itertools import islice
from pathlib import Path

from lsp_agent.permissions.restricted import DEPENDENCY_FOLDERS, entries_under
from lsp_agent.permissions.secret_files import has_secret_name

_MOST_ENTRIES = 5_000
_MOST_BYTES = 8 << 20
_BYTES_OF_A_FILE = 1 << 17
_PIECE = r"(?:\d{0,4}[^\W\d_]{1,24}(?:\d{1,4}[^\W\d_]{1,14}){0,2}\d{0,4}|\d{1,8})"
_NAME = re.compile(rf"{_PIECE}(?:[_.-]{_PIECE}){{0,5}}")
# What stands before the name of a module or package.
_NAMING = r"""(?:^\s*(?:import|from|package|namespace|class)\s+|\b(?:from |require\()["']|^\s*"?name"?\s*[=:]\s*")"""
_PLAIN_WORD = re.compile(r"[A-Za-z]+(?:[_-][A-Za-z]+)?")
_ABOUT_A_SECRET = re.compile(r"pass|pwd|secret|token|key|login|auth|://", re.IGNORECASE)
_NOT_SOURCE = (".log", ".out", ".txt", ".csv", ".pyc", ".sqlite", ".db", "history")  # a secret may have leaked there


def may_be_a_word(value: str) -> bool:
    """Whether a value could be a name. A random token could not, which saves a walk of the project."""
    return _NAME.fullmatch(value) is not None


def ordinary_words(values: set[str], roots: tuple[Path, ...]) -> set[str]:
    """Returns the values that are in the name of a file or folder, or that the project's code uses as a word."""
    entries = [entry for root in roots for entry in islice(entries_under(root, _is_not_the_projects), _MOST_ENTRIES)]
    names = "\n".join([*map(str, roots), *(entry.name for entry in entries)])
    found = {value for value in values if value in names}
    unread = _MOST_BYTES
    for entry in entries:
        if not values - found or unread <= 0:
            break
        text = _source_text(entry)
        unread -= len(text)
        found |= {word for word in values - found if word in text and _is_used_as_a_word(word, text)}
    return found


def _is_not_the_projects(folder: str) -> bool:
    return folder.startswith(".") or folder in DEPENDENCY_FOLDERS


def _is_used_as_a_word(word: str, text: str) -> bool:
    """Whether `text` uses a value as an ordinary word.

    Alone in quotes it may be a hard-coded password, unless it is given as a name.
    """
    if re.search(rf"{_NAMING}{re.escape(word)}(?![\w-])", text, re.MULTILINE):
        return True
    if not _PLAIN_WORD.fullmatch(word):  # one that looks like a password counts only as such a name
        return False
    for line in (line for line in text.splitlines() if word in line and not _ABOUT_A_SECRET.search(line)):
        if "name" in line.lower() or not re.search(rf"""["']{re.escape(word)}["']""", line):
            return True
    return False


def _source_text(entry: os.DirEntry[str]) -> str:
    if not entry.is_file(follow_symlinks=False) or has_secret_name(entry.name) or entry.name.endswith(_NOT_SOURCE):
        return ""
    try:
        with open(entry, "rb") as file:
            return file.read(_BYTES_OF_A_FILE).decode(errors="replace")
    except OSError:
        return ""

"""Finds the secret files under the roots, ignored ones too, and notices when they change."""

import os
import re
import sys
import time
from collections import deque
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.permissions.restricted import CLOCK_TICK, DEPENDENCY_FOLDERS
from lsp_agent.permissions.secret_files import GIT_LOGIN, HOME_FILES, has_secret_name, is_secret, secret_names
from lsp_agent.permissions.secret_values import secret_values
from lsp_agent.shadow.notifications import Notifications
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.disk.files import Form, read_text

_SKIPPED = DEPENDENCY_FOLDERS | {".git"}  # a file there is still found once a result names it
_GIT_CONFIG = os.path.join(".git", "config")
_LARGEST = 1 << 20
_AT_ONCE = 1_500  # how many entries are looked at before the rest is left to a thread


def values_in(text: str) -> set[str]:
    """Returns the secrets in the first megabyte of a secret file's text."""
    return secret_values(text[:_LARGEST])


class SecretSearch:
    """Walks the roots in passes. Each lists only the folders that have changed, shallowest first."""

    def __init__(self) -> None:
        self._watched: dict[Path, Notifications] = {}  # by root
        self._queue: deque[tuple[str, Notifications]] = deque()
        self._folders: dict[str, tuple[int, list[str]]] = {}  # when each last changed, and its subfolders
        self._files: dict[str, tuple[int, int] | None] = {}
        self._looked_at = 0
        self._stopped = False

    def stop(self) -> None:
        """Makes a pass in another thread end soon."""
        self._stopped = True

    def close(self) -> None:
        """Gives up its watches."""
        for notifications in self._watched.values():
            notifications.close()

    def advance(self, roots: tuple[Path, ...]) -> bool:
        """Starts a pass over each root in which a file may have appeared, and says whether the pass is complete.

        Linux spares later passes over a root in which nothing has changed.
        """
        home = os.path.expanduser("~")
        self._add([os.path.join(home, name) for name in HOME_FILES])
        self._add([os.path.join(root, _GIT_CONFIG) for root in roots])
        for root in roots:
            if root not in self._watched:
                self._watched[root] = Notifications(root, names_only=True)
            if self._watched[root].changed_folders() != set():
                self._queue.append((str(root), self._watched[root]))
        return self._work(_AT_ONCE)

    def finish(self) -> None:
        """Does the rest of the pass."""
        self._work(sys.maxsize)

    def read_files(self, roots: tuple[Path, ...], mentioned_in: str) -> set[str]:
        """Returns the values in each secret file that is new or has changed."""
        self._add([os.path.join(root, name) for name in _secret_files_named_in(mentioned_in) for root in roots])
        values: set[str] = set()
        for path, seen in list(self._files.items()):
            try:
                status = os.stat(path)
                if (stamp := (status.st_ctime_ns, status.st_size)) != seen and status.st_size <= 16 * _LARGEST:
                    self._files[path] = stamp if time.time_ns() - status.st_ctime_ns > CLOCK_TICK else None
                    values |= _values_in_file(path)
            except (OSError, Refusal):
                continue
        return values

    def _add(self, paths: list[str]) -> None:
        for path in paths:
            if path not in self._files and os.path.isfile(path):
                self._files[path] = None

    def _work(self, entries: int) -> bool:
        self._looked_at = 0
        while self._queue and not self._stopped and self._looked_at < entries:
            folder, notifications = self._queue.popleft()
            notifications.watch(folder)  # first, so that no change falls between the listing and the watch
            self._queue += ((below, notifications) for below in self._visit(folder))
        return not self._queue

    def _visit(self, folder: str) -> list[str]:
        self._looked_at += 5
        try:
            changed = os.stat(folder).st_ctime_ns
            if (known := self._folders.get(folder)) and known[0] == changed:
                return known[1]
            settled = time.time_ns() - changed > CLOCK_TICK
            entries = list(os.scandir(folder))
        except OSError:
            return []
        self._looked_at += len(entries)
        below = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED]
        self._add([os.path.join(folder, name) for name in secret_names([entry.name for entry in entries])])
        if os.path.basename(folder) == "secrets":
            self._add([entry.path for entry in entries if is_secret(Path(entry))])
        self._folders[folder] = (changed if settled else 0, below)
        return below


def _values_in_file(path: str) -> set[str]:
    """Each also as `Read` and as `cat` show it, which differs where the file is not UTF-8."""
    text, form = read_text(Path(path)) or ("", Form())
    values = values_in("\n".join(GIT_LOGIN.findall(text)) if path.endswith(_GIT_CONFIG) else text)
    printed = (value.encode(form.encoding, "surrogateescape").decode(errors="replace") for value in values)
    return {*values, *map(well_formed, values), *(each.strip("\0").replace("\0", "\ufffd") for each in printed)}


def _secret_files_named_in(text: str) -> set[str]:
    """The secret files whose names start lines of `text`, as in a search's results."""
    names = set(re.findall(r"^([^\n:\0\t]{1,300}):", text, re.MULTILINE)) if ":" in text else set()
    return {name for name in names if has_secret_name(os.path.basename(name))}

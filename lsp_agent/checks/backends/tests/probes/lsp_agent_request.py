"""What the pytest and unittest probes share: which tests were asked for, and the report."""

from __future__ import annotations

import json
import os
import sys
import sysconfig
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_REPEATS = 4
_REPEATING_SECONDS = 5


class Request:
    """One run's request, as `execution.py` wrote it."""

    def __init__(self) -> None:
        # Both are taken out of the environment, so that a runner which a test starts does not report as well.
        with open(os.environ.pop("TEST_PROBE_REQUEST"), encoding="utf-8") as file:
            asked = json.load(file)
        self._report = os.open(os.environ.pop("TEST_PROBE_REPORT"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._folder = os.path.realpath(os.getcwd())
        self._only: set[str] | None = None if asked["only"] is None else set(asked["only"])
        self._skip = set(asked["skip"])
        self._tests = set(asked["tests"])
        self._rank = {name: rank for rank, name in enumerate(asked["order"])}
        self._old_failures = set(asked["old_failures"])
        self._stops_early = asked["stop_early"]
        self._modules: dict[str, str] = asked["modules"]
        self._to_repeat = set(asked["repeat"])
        self._failed: set[str] = set()
        self._has_new_failure = False
        self._current = ""
        self._write, self._dumps, self._now = os.write, json.dumps, time.monotonic  # tests may replace these
        self.load_only: bool = asked["load_only"]
        sys.path.append(sys.path[0])
        sys.path[0] = os.getcwd()  # as under `python -m`

    def name_of(self, path: object) -> str:
        """Returns a file's name relative to the project."""
        return os.path.relpath(os.path.realpath(str(path)), self._folder).replace(os.sep, "/")

    def wants_file(self, name: str) -> bool:
        """Tells whether the tests of this file should run."""
        return name not in self._skip and (self._only is None or name in self._only)

    def chosen(self, tests: list[T], describe: Callable[[T], tuple[str, str]], *, reorder: bool) -> list[T]:
        """Returns the tests to run. `describe` gives a test's file and id."""
        wanted = [test for test in tests if self.wants_file(describe(test)[0])]
        named = [test for test in wanted if describe(test)[1] in self._tests]
        if reorder and self._rank:
            wanted.sort(key=lambda test: self._rank.get(describe(test)[0], len(self._rank)))
        return named or wanted

    def stops_before(self, file: str) -> bool:
        """Tells whether to end the run instead of starting a test in `file`."""
        if file == self._current:
            return False
        if self._current:
            self.send(finished=self._current)
            if self._stops_early and self._has_new_failure:
                self.send(stopped=True)
                return True
        self._current = file
        return False

    def result(self, id: str, file: str, status: str, message: str = "", line: int = 0) -> None:
        """Reports one test."""
        if status in ("failed", "unloadable"):
            self._failed.add(id)
            self._has_new_failure |= id not in self._old_failures
        self.send(id=id, file=file, status=status, message=message, line=line)

    def wants_repeated(self, id: str) -> bool:
        """Tells whether a test is to be given to `repeat`."""
        return id in self._to_repeat

    def repeat(self, tests: dict[str, T], fails: Callable[[T], bool]) -> None:
        """Runs tests again through `fails`, and reports those that end as they did the first time."""
        deadline = self._now() + _REPEATING_SECONDS
        for id, test in tests.items():
            if all(self._now() < deadline and fails(test) == (id in self._failed) for _ in range(_REPEATS)):
                self.send(steady=id)

    def finish(self) -> None:
        """Reports that the runner came to its end, and any changed module that it took from somewhere else."""
        standard_library = os.path.realpath(sysconfig.get_path("stdlib"))
        for module, name in self._modules.items():
            loaded = getattr(sys.modules.get(module), "__file__", None)
            if not loaded or self.name_of(loaded) == name:
                continue
            loaded = os.path.realpath(loaded)
            installed = "site-packages" in loaded or "dist-packages" in loaded
            elsewhere = not loaded.startswith((self._folder + os.sep, standard_library))
            if installed or elsewhere or self.name_of(loaded).startswith("build/"):
                self.send(old_import=module, path=loaded)
        self.send(ended=True)

    def send(self, **fields: Any) -> None:
        """Appends a line to the report."""
        self._write(self._report, self._dumps(fields).encode() + b"\n")

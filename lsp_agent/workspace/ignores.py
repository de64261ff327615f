"""Git's ignore rules, and the one walk of a tree that keeps to them."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from lsp_agent.workspace.workspace import Workspace, repository_of

NEVER_LISTED = (".git", ".lsp-agent")


class Scan(msgspec.Struct):
    """One folder of a walk. Its entries go by their own names."""

    prefix: str  # from where the walk began: empty, or ending in a slash
    files: list[str] = []
    folders: list[str] = []  # remove one to keep the walk out of it
    links: list[str] = []
    skipped: list[str] = []  # ignored or hidden; a folder ends in a slash


class Patterns:
    """The patterns of one ignore file. As in git, each entry is judged by itself, and the last match decides."""

    def __init__(self, text: str) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        self._lines = re.split(r"\r?\n", text)
        by_name: list[str] = []
        by_path: list[str] = []
        for row, line in enumerate(self._lines):
            if not line.strip() or line.startswith("#"):
                continue
            pattern = line.removeprefix("!")
            is_path = "/" in pattern.rstrip("/ ")
            # pathspec has short cuts for a last `*` or `**`, which match only the start of a path.
            pattern = re.sub(r"/\*\*(/?) *$", r"/**/*\1", pattern) if is_path else f"/{pattern}"
            pattern = re.sub(r"(?<=/)\*+(/?) *$", r"?*\1", pattern)
            with suppress(ValueError):  # git skips a line that is not a valid pattern
                if regex := GitIgnoreSpecPattern.pattern_to_regex(pattern)[0]:
                    unnamed = re.sub(r"\(\?P<\w+>", "(?:", str(regex))
                    (by_path if is_path else by_name).insert(0, f"(?:{unnamed})(?P<row{row}>)")
        # One expression is ten times as fast as each pattern in turn, and many entries share a name.
        self._match_name = cache(re.compile("|".join(by_name)).fullmatch)
        self._match_path = re.compile("|".join(by_path)).fullmatch

    def ignores(self, way: str, name: str) -> bool | None:
        """Judges the entry `name` of the folder `way`. None means that no pattern speaks of it."""
        by_name, by_path = self._match_name(name), self._match_path(way + name)
        if not (by_name or by_path):
            return None
        row = max(int(str(match.lastgroup).removeprefix("row")) for match in (by_name, by_path) if match)
        return not self._lines[row].startswith("!")


parse_patterns = lru_cache(maxsize=256)(Patterns)
_InForce = list[tuple[str, Patterns]]  # innermost first, each with the way from its own folder


class Ignores:
    """Tells what a search from `start` leaves out, also among files that are not on disk yet."""

    def __init__(self, workspace: Workspace, start: Path, hidden: bool, rules: str = ".gitignore") -> None:
        self._top = repository_of(start) or workspace.root_of(start) or start
        self._start, self._hidden, self._rules = start, hidden, rules
        self._in_force: dict[Path, _InForce] = {}

    def walk(self, wanted: Callable[[str], object] | None = None) -> Iterator[Scan]:
        """Scans each folder that is not left out, the shallowest first. `wanted` narrows the files by name."""
        todo = deque([("", self._rules_in(self._start))])
        while todo:
            prefix, rules = todo.popleft()
            folder = f"{self._start}/{prefix}"
            try:
                entries = list(os.scandir(folder))
            except OSError:
                continue
            if prefix and self._rules in [entry.name for entry in entries]:
                rules = _loaded(Path(folder, self._rules)) + rules
            scan = Scan(prefix)
            for entry in entries:
                name = entry.name
                if entry.is_dir(follow_symlinks=False):
                    if self._excludes(rules, f"{name}/"):
                        scan.skipped.append(f"{name}/")
                    else:
                        scan.folders.append(name)
                elif wanted and not wanted(name):
                    continue
                elif self._excludes(rules, name):
                    scan.skipped.append(name)
                elif entry.is_file(follow_symlinks=False):
                    scan.files.append(name)
                elif entry.is_symlink():
                    scan.links.append(name)
            yield scan
            for name in scan.folders:
                todo.append((f"{prefix}{name}/", [(f"{way}{name}/", each) for way, each in rules]))

    def hides(self, path: Path, *, is_folder: bool = False) -> bool:
        """Tells whether a walk would leave out `path`, or a folder on the way to it."""
        for step in [path, *path.parents][: len(path.parts) - len(self._start.parts)]:
            name = f"{step.name}/" if is_folder or step != path else step.name
            if self._excludes(self._rules_in(step.parent), name):
                return True
        return False

    def outer_files(self) -> list[Path]:
        """Lists the places outside `start`'s own tree whose rules hold in it."""
        parents = [parent for parent in self._start.parents if parent.is_relative_to(self._top)]
        return [*(parent / self._rules for parent in parents), *self._repository_files()]

    def _repository_files(self) -> list[Path]:
        return [self._top / ".git/info/exclude", users_ignore_file()] if self._rules == ".gitignore" else []

    def _excludes(self, rules: _InForce, name: str) -> bool:
        if name[0] == "." and (not self._hidden or name.rstrip("/") in NEVER_LISTED):
            return True
        for way, each in rules:
            if (ignored := each.ignores(way, name)) is not None:
                return ignored
        return False

    def _rules_in(self, folder: Path) -> _InForce:
        if folder not in self._in_force:
            if folder in (self._top, folder.parent):
                outer = [rules for file in self._repository_files() for rules in _loaded(file)]
            else:
                name, above = f"{folder.name}/", self._rules_in(folder.parent)
                asked = self._start.is_relative_to(folder)  # and so searched, even if the rules above exclude it
                outer = [(way + name, rules) for way, rules in above if not (asked and rules.ignores(way, name))]
            self._in_force[folder] = _loaded(folder / self._rules) + outer
        return self._in_force[folder]


def _loaded(file: Path) -> _InForce:
    text = _text_of(file)
    return [("", parse_patterns(text))] if re.search(r"(?m)^[^#\s]", text) else []


def users_ignore_file() -> Path:
    """Returns git's `core.excludesFile`, from the user's own configuration."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    for config in (Path(os.path.expanduser("~/.gitconfig")), folder / "config"):
        if named := re.search(r'(?im)^\s*excludesfile\s*=\s*"?([^"\r\n]*[^"\s])', _text_of(config)):
            return Path(os.path.expanduser(named[1]))
    return folder / "ignore"


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes().decode("utf-8-sig", "surrogateescape")
    return ""

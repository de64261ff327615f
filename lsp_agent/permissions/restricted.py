"""Finds the restricted files: those whose text must not reach a model in a call that the user was not asked about.

They are the secret files, and the files that a `deny` or `ask` rule keeps from being read.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from lsp_agent.permissions.path_patterns import Matcher, path_matcher
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.rules import Rule, rules_for
from lsp_agent.permissions.secret_files import SECRET_FOLDERS, has_secret_name, in_secret_place, is_secret
from lsp_agent.shadow.notifications import Notifications

# Other people's code, whose sample keys are no secret.
DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__", ".mypy_cache", ".ruff_cache"})
CLOCK_TICK = 20_000_000  # nanoseconds, within which a second change leaves the same time stamp
_MOST_NAMED, _MOST_WATCHED = 10, 4
# Files of these kinds often hold nothing secret, and programs need them.
_SECRET_ONLY_WITH = {
    ".pem": re.compile(rb"PRIVATE KEY"),
    ".npmrc": re.compile(rb"_(?:auth|authToken|password)\s*=(?!\s*\"?\$\{)|://[^/\s]*@"),
}
_TEST_KEY = re.compile(
    r"(?:^|/)(?:tests?|testdata|fixtures|__tests__|spec)(?:/.*)?"
    r"(?:/[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore)|/secrets/[^/.][^/]*)$"
)


def is_restricted(policy: Policy, path: Path, tool: str = "Read") -> bool:
    """Whether searches and prepared context must leave out the text of `path`, which is absolute and resolved."""
    if any(rule.matches_path(path, policy.roots, any_case=True) for rule in _closing_rules(policy, tool)):
        return True
    if policy.mode == "bypass" or not is_secret(path):
        return False
    return not any(rule.matches_path(path, policy.roots) for rule in opening_rules(policy, tool))


def restricted_paths(policy: Policy, folder: Path, *, watch: bool = False) -> list[Path]:
    """Lists the restricted files and folders under `folder`, ignored ones too. A folder stands for all that is in it.

    Only folders that have changed are listed again, so a repeat costs one `stat` for each. It blocks meanwhile.
    With `watch`, for a folder that is asked about often, Linux saves even those where nothing has changed.
    Public certificates, the keys among a test suite's data and an `.npmrc` with no login are left out.
    """
    closing = tuple(_matcher(rule, policy) for rule in path_rules(policy))
    opening = [_matcher(rule, policy, any_case=False) for rule in opening_rules(policy)]
    found = [own for own in policy.own_folders if own != folder and own.is_relative_to(folder)]
    scanner = _scanner(closing)
    for path, by_rule in scanner.scan_if_changed(folder) if watch else scanner.scan(folder.as_posix()):
        needs_a_yes = policy.mode != "bypass" and not any(matches(path) for matches in opening)
        if by_rule or (needs_a_yes and holds_secrets(policy, Path(path))):
            found.append(Path(path))
    return sorted(path for path in found if not any(own in path.parents for own in policy.own_folders if own in found))


def path_rules(policy: Policy) -> list[Rule]:
    """Returns the `deny` and `ask` rules that keep some paths from being read."""
    return [rule for rule in _closing_rules(policy, "Read") if not rule.covers_all]


def holds_secrets(policy: Policy, path: Path) -> bool:
    """Whether a file with a secret name is not one of the harmless kinds that builds and tests need."""
    if any(_TEST_KEY.search(path.relative_to(root).as_posix()) for root in policy.roots if root in path.parents):
        return False
    sign = _SECRET_ONLY_WITH.get(path.suffix or path.name)
    try:
        return sign is None or not path.is_file() or bool(sign.search(path.read_bytes()))
    except OSError:
        return True


def skipped_note(policy: Policy, paths: Iterable[Path]) -> str:
    """Tells the model which restricted files a search left out, so that it does not take them for empty."""
    root = policy.roots[0]
    names = sorted({(path.relative_to(root) if root in path.parents else path).as_posix() for path in paths})
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
    return f"[Left out as secret or denied: {', '.join(names)}]" if names else ""


def entries_under(top: Path, skips: Callable[[str], bool]) -> Iterator[os.DirEntry[str]]:
    """Yields all that is under `top`, ignored or not, shallowest first. It enters no folder whose name it `skips`."""
    folders = [str(top)]
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        yield from entries
        folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False) and not skips(entry.name)]


def _closing_rules(policy: Policy, tool: str) -> list[Rule]:
    asking = [rule for rule in rules_for(policy.ask, "Read", tool) if not rule.covers_all]
    return rules_for(policy.deny, "Read", tool) + asking


def opening_rules(policy: Policy, tool: str = "Read") -> list[Rule]:
    """Returns the `allow` rules that name paths, and so open the secret files among them."""
    return [rule for rule in rules_for(policy.allow, "Read", tool) if rule.pattern]


def _matcher(rule: Rule, policy: Policy, *, any_case: bool = True) -> Matcher:
    return path_matcher(rule.pattern or "*", policy.roots, any_case=any_case)


class _Folder(msgspec.Struct, frozen=True):
    changed: int
    subfolders: list[str]
    found: list[tuple[str, bool]]  # each path, and whether it is a rule that restricts it


class _Scanner:
    """Walks trees for secret names and for what some rules cover, and remembers each folder until it changes."""

    def __init__(self, rules: tuple[Matcher, ...]) -> None:
        self._rules = rules
        self._folders: dict[tuple[str, bool], _Folder] = {}
        self._watched: dict[Path, tuple[Notifications, list[tuple[str, bool]]]] = {}
        self._watching = threading.Lock()

    def scan_if_changed(self, top: Path) -> list[tuple[str, bool]]:
        with self._watching:
            if top not in self._watched:
                self._watched[top] = Notifications(top, names_only=True), []
            notifications, found = self._watched.pop(top)
            if notifications.changed_folders() != set():
                found = list(self.scan(top.as_posix(), notifications))
            self._watched[top] = notifications, found
            for old in list(self._watched)[:-_MOST_WATCHED]:
                self._watched.pop(old)[0].close()
            return found

    def scan(self, top: str, notifications: Notifications | None = None) -> Iterator[tuple[str, bool]]:
        pending = [top]
        while pending:
            if notifications:
                notifications.watch(pending[-1])
            path = pending.pop()
            try:
                folder = self._visit(path, not DEPENDENCY_FOLDERS.isdisjoint(path[len(top) :].split("/")))
            except OSError:
                continue
            pending += folder.subfolders
            yield from folder.found

    def _visit(self, path: str, in_dependency: bool) -> _Folder:
        changed = os.stat(path).st_ctime_ns
        if (known := self._folders.get((path, in_dependency))) and known.changed == changed:
            return known
        folder = _Folder(changed if time.time_ns() - changed > CLOCK_TICK else 0, [], [])
        for entry in list(os.scandir(path)):
            child = f"{path.rstrip('/')}/{entry.name}"
            is_folder = entry.is_dir(follow_symlinks=False)
            if any(matches(f"{child}/" if is_folder else child) for matches in self._rules):
                folder.found.append((child, True))
            elif not is_folder:
                is_secret_file = has_secret_name(entry.name) or in_secret_place(child)
                if is_secret_file and not in_dependency and not entry.is_dir():
                    folder.found.append((child, False))
            elif entry.name in SECRET_FOLDERS and not in_dependency:
                folder.found.append((child, False))
            elif entry.name != ".git" and (self._rules or entry.name not in DEPENDENCY_FOLDERS):
                folder.subfolders.append(child)
        self._folders[path, in_dependency] = folder
        return folder


@lru_cache(maxsize=8)
def _scanner(rules: tuple[Matcher, ...]) -> _Scanner:
    return _Scanner(rules)

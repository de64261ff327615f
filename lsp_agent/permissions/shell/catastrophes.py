"""The commands that are refused in every mode."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from lsp_agent.permissions.shell.git_commands import subcommand
from lsp_agent.permissions.shell.languages import read_find
from lsp_agent.permissions.shell.script import Part, Script
from lsp_agent.permissions.shell.usage import Usage, split
from lsp_agent.permissions.shell.words import Word, with_file_names
from lsp_agent.permissions.shell.wrappers import FOUND

_SYSTEM = "/bin /boot /dev /etc /home /lib /lib64 /opt /root /sbin /usr /usr/bin /usr/lib /var /Users /System /Library"
_WINDOWS_SYSTEM = re.compile(r"[a-z]:/(?:(?:Windows|Users|Program Files)/?)?\*?", re.IGNORECASE)
_MAIN_BRANCHES = ("main", "master", "trunk")
_DISK = re.compile(r"/dev/(?:[shv]d[a-z]|xvd[a-z]|nvme\d|mmcblk\d|r?disk\d|md\d|dm-\d|mapper/|disk/)")
_DISK_WRITERS = re.compile(r"mkfs(?:\..*)?|mke2fs|mkswap|wipefs|blkdiscard|shred|tee")
_FORK_BOMB = re.compile(r"(?<![\w:])([\w:]+)\s*\(\)\s*\{\s*\1\s*\|\s*\1\s*&")
_EVERYTHING = re.compile(r"(?<![^/])(?:(?:\*+|\.\*|\.\[[!^]\.\]\*|\.\?\?\*)(?:/+|$))+$")
_NARROWS_FIND = re.compile(r"-(?:i?(?:name|path|wholename|regex)|[acm](?:time|min)|newer.*|size|empty|user|samefile)")


def catastrophes(script: Script, line: str) -> Iterator[str]:
    """Yields each reason why a line must never run."""
    if script.unreadable and _FORK_BOMB.search(line):
        yield "it would start processes without end"
    written = [redirect.target.text for redirect in script.redirects if redirect.writes]
    for part in script.every_part():
        if part.program == "dd":
            written += [text.removeprefix("of=") for text in part.arguments if text.startswith("of=")]
        elif part.program == "cp" or _DISK_WRITERS.fullmatch(part.program):
            written += part.arguments[-1:] if part.program == "cp" else part.arguments
        elif part.program == "git":
            yield from _pushes(part)
        for word in _wiped(part):
            if place := _vital_place(word, part.cwd):
                yield f"it would wreck {place}"
    yield from (f"it would overwrite the disk {name}" for name in written if _DISK.match(name))


def _wiped(part: Part) -> list[Word]:
    if part.program == "find":
        return _all_found(part) if "-delete" in part.arguments else []
    if part.program not in ("rm", "shred", "chmod", "chown", "chgrp", "mv", "rsync"):
        return []
    arguments = split(part.words[1:], Usage(texts="-t --target-directory"))
    if part.program == "mv":
        return arguments.operands if arguments.given("-t --target-directory") else arguments.operands[:-1]
    if part.program == "rsync":
        return arguments.operands[-1:] if any(text.startswith("--del") for text in part.arguments) else []
    if part.upstream and part.upstream.program == "find" and FOUND in part.arguments:
        return _all_found(part.upstream) if part.program in ("rm", "shred") else []
    recursive = arguments.given("-r -R --recursive")
    return [word for word in arguments.operands if recursive or (word.pattern and part.program == "rm")]


def _all_found(find: Part) -> list[Word]:
    tests = zip(find.arguments, [*find.arguments[1:], ""], strict=False)
    narrowed = any(_NARROWS_FIND.fullmatch(test) and value != "*" for test, value in tests)
    return [] if narrowed else read_find(find.words[1:]).names


def _vital_place(word: Word, cwd: str | None) -> str | None:
    """The root, the home folder or a system folder, if `word` is one of them or all that is in one."""
    if _WINDOWS_SYSTEM.fullmatch(word.text):
        return word.text
    if not word.text or not (cwd or os.path.isabs(word.text)):
        return None
    home = Path(os.path.expanduser("~"))
    vital = {spelling for place in (home, *home.parents, *_SYSTEM.split()) for spelling in _spellings(str(place))}
    names = [word.text]
    if word.pattern:
        folder = _EVERYTHING.sub("", word.text)
        names = [os.path.join(folder, "."), *(each.text for each in with_file_names([word], cwd))]
    for name in names:
        path = os.path.join(cwd or "", name)
        is_link = os.path.islink(path) and os.path.normpath(path) not in vital  # removing a link harms nothing else
        if not is_link and (found := _spellings(path) & vital):
            return min(found)
    return None


def _spellings(path: str) -> set[str]:
    return {os.path.normpath(path), os.path.realpath(path)}


def _pushes(part: Part) -> Iterator[str]:
    options, words = subcommand(part.words[1:])
    if not words or words[0].text != "push":
        return
    arguments = split(words[1:], Usage(texts="-o --push-option --repo --receive-pack --exec"))
    if arguments.given("-n --dry-run"):
        return
    forced = arguments.given("-f -d --force --force-with-lease --delete --mirror")
    everything = ["*"] if arguments.given("--all --branches --mirror") else []
    implied = [] if arguments.given("--tags") else ["HEAD"]
    for refspec in [word.text for word in arguments.operands[1:]] or everything or implied:
        target = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
        if target in ("HEAD", "@") or re.search(r"--show-current|--abbrev-ref HEAD", target):
            target = _current_branch(part.cwd, options)
        if (forced or refspec.startswith(("+", ":"))) and any(fnmatchcase(name, target) for name in _MAIN_BRANCHES):
            yield "it would rewrite or delete a main branch on the remote"


def _current_branch(cwd: str | None, options: Sequence[str]) -> str:
    moves = [value for option, value in pairwise(options) if option == "-C"]
    folder = Path(cwd or "/", *moves)
    for place in (folder, *folder.parents):
        own = place / ".git"
        try:
            if own.is_file():  # a worktree or a submodule
                own = place / own.read_text(errors="replace").removeprefix("gitdir:").strip()
            if (own / "HEAD").is_file():
                return (own / "HEAD").read_text(errors="replace").strip().removeprefix("ref: refs/heads/")
        except OSError:
            break
    return ""

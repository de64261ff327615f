"""Finds the commands that read files which they do not name, and where each can be told to skip some."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.permissions.policy import WORK_TREE_READERS, Insertions, Search
from lsp_agent.permissions.shell.git_commands import subcommand
from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.wrappers import FOUND

_PATCH_OPTION = re.compile(
    r"-[a-zA-Z]*[puUcLW].*|--(?:patch|unified|cc$|dd|word-diff|color-words|binary|diff-merges|remerge|check|func).*"
)
_SUMMARY_OPTION = re.compile(r"-s|--(?:stat|numstat|shortstat|name-only|name-status|quiet|no-patch|summary)(?:=.*)?")
# With these, git prints a file that it takes for binary.
_SHOWS_BINARY = re.compile(r"-[a-zA-Z]*a[a-zA-Z]*|--(?:text?|bin\w*|batch|batch=.*|batch-command|attr-source.*)")
_HISTORY = ("log", "whatchanged", "reflog", "diff-tree", "diff-index", "diff-files", "stash")


def text_search(part: Part, named: list[Path], folders: list[Path]) -> Search | None:
    """Describes a `grep` or `rg` through `folders`. Returns None for any other, or if it cannot be given options."""
    if part.program != "rg":  # grep also skips the files that `find` or `xargs` hands it
        part = replace(part, words=[word for word in part.words if word.known or word.source != FOUND])
    insertions = _insertions(part)
    if part.program not in ("grep", "egrep", "fgrep", "rg") or insertions is None:
        return None
    if Path(os.path.realpath(shutil.which(part.program) or "")).name in ("busybox", "toybox"):
        return None  # its grep has no --exclude
    return Search("rg" if part.program == "rg" else "grep", tuple(folders), insertions, tuple(named))


def git_search(part: Part, named: list[Path]) -> Search | None:
    """Describes a git command that prints or compares files. Returns None for any other."""
    if part.program != "git" or part.cwd is None:
        return None
    own, words = subcommand(part.words[1:])
    name, *arguments = [word.text for word in words] or [""]
    options = [text for text in arguments if text.startswith("-")]
    prints_text = _prints_text(name, options)
    if not prints_text and name not in WORK_TREE_READERS:
        return None
    folder = Path(part.cwd, *(value for option, value in pairwise(own) if option == "-C"))
    diff_options = [] if name == "commit" else options  # its `-a` means all
    shows_binary = any(_SHOWS_BINARY.fullmatch(option) for option in diff_options if not re.match("-[SG]", option))
    # The paths inside a folder that is named as REVISION:FOLDER are not the ones that rules know.
    compares_trees = name.startswith("diff") and any(re.match(r"[^-:][^:]*:.", text) for text in arguments)
    insertions = None if shows_binary or compares_trees or name == "format-patch" else _insertions(part)
    operands = tuple(text for text in arguments if not text.startswith("-"))
    return Search("git", (Path(os.path.realpath(folder)),), insertions, tuple(named), operands, name, prints_text)


def _prints_text(name: str, options: list[str]) -> bool:
    asks_for_patch = any(map(_PATCH_OPTION.fullmatch, options))
    if name in ("diff", "show", "range-diff"):
        return asks_for_patch or not any(map(_SUMMARY_OPTION.fullmatch, options))
    if name in ("add", "checkout", "reset", "restore"):
        return any(re.fullmatch(r"-[a-zA-Z]*p|--patch", option) for option in options)
    if name == "status" or (name == "commit" and "--dry-run" in options):
        return any(re.fullmatch(r"-[a-z]*v[a-z]*|--v\w*", option) for option in options)
    if name == "format-patch":
        return "--stdout" in options
    return name in ("grep", "cat-file") or (name in _HISTORY and asks_for_patch)


def _insertions(part: Part) -> Insertions | None:
    """None if the command is inside another's argument, as with `bash -c`, or gets words from elsewhere."""
    ends = [word.end for word in part.words if word.end is not None]
    if len(ends) < len(part.words):
        return None
    texts = [word.text for word in part.words]
    separators = (index for index, text in enumerate(texts) if text == "--" and texts[index - 1] != "-e")
    after_options = max(ends[: next(separators, len(ends))])
    first_operand = min(len(ends) - len(subcommand(part.words[1:])[1]), len(ends) - 1)
    return Insertions(ends[0], ends[first_operand], after_options, max(ends))

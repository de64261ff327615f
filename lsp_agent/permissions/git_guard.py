"""Keeps the text of restricted files out of what git prints.

Git is given attributes that make it take them for binary. It then says that one has changed, but not how, in any
commit and under any option that formats a diff.
"""

import asyncio
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.permissions.git import read_with_git, repository_at
from lsp_agent.permissions.git_history import restricted_in_history
from lsp_agent.permissions.path_patterns import absolute_globs, escape_glob
from lsp_agent.permissions.policy import WORK_TREE_READERS, Policy, Search
from lsp_agent.permissions.restricted import is_restricted, opening_rules, path_rules, restricted_paths
from lsp_agent.permissions.rules import Rule
from lsp_agent.permissions.secret_files import (
    BUILD_FILES,
    COPY_ENDINGS,
    COPY_WRAPPINGS,
    HOME_FILES,
    PUBLIC_NAMES,
    SECRET_FOLDERS,
    SECRET_NAMES,
    TYPES_IN_SECRETS,
)

Additions = list[tuple[int, list[str]]]
_OBJECT_ID = re.compile(r"[0-9a-fA-F]{4,64}(?:\^\{\w*\})?")
_SETS_DIFF = re.compile(r"^[^#].*\sdiff(?:=|\s|$)", re.MULTILINE)


async def git_additions(
    policy: Policy, search: Search, drafted: Collection[Path], *, confined: bool
) -> tuple[Additions, list[Path]]:
    """Returns the words to insert into a git command, by offset, and the files that it then leaves out altogether."""
    if (top := repository_at(search.folders[0])) is None:
        return [], []
    additions, left_out = await _as_binary(policy, search, top, drafted) if search.prints_text else ([], [])
    if confined and search.subcommand in WORK_TREE_READERS:  # git gives up on a file that it cannot open
        left_out = sorted({*left_out, *await _tracked(policy, top)})
    if search.subcommand == "grep" and not left_out:  # it passes over binary files in silence
        return additions, [path for path in await _tracked(policy, top) if path not in search.named]
    if not left_out or search.insertions is None or search.subcommand == "cat-file":
        return additions, []
    excluded = [f":(exclude,top,literal){path.relative_to(top).as_posix()}" for path in left_out]
    if any(re.search(r"[`\\]", word) for word in excluded):  # inside backticks, quotes would not hold them
        raise Refusal("That could show a secret or denied file of this repository. Use Read or Grep.")
    return [*additions, (search.insertions.after_operands, excluded)], left_out


async def _tracked(policy: Policy, top: Path) -> list[Path]:
    """The restricted files on the disk that git tracks, and the restricted folders that hold any."""
    if not (paths := await asyncio.to_thread(restricted_paths, policy, top)):
        return []
    listed = "\0" + (await read_with_git(top, "ls-files", "-z") or "")
    names = {path: path.relative_to(top).as_posix() for path in paths}
    return [path for path, name in names.items() if f"\0{name}\0" in listed or f"\0{name}/" in listed]


async def _as_binary(
    policy: Policy, search: Search, top: Path, drafted: Collection[Path]
) -> tuple[Additions, list[Path]]:
    """The words that make git take restricted files for binary, and the files for which that does not work."""
    if search.insertions is None or await _names_a_blob(search):
        if await restricted_in_history(policy, top) != []:
            raise Refusal(
                "That could show a secret or denied file of this repository. Run git directly in Bash, without --text, "
                "--binary or --batch, and name a file as REVISION:PATH."
            )
        return [], []
    approved = [path for path in search.named if path.is_relative_to(top) and is_restricted(policy, path)]
    attributes = await _attributes_file(policy, top, approved)
    setting = ["-c", f"core.attributesFile={attributes.as_posix()}"]
    additions = [(search.insertions.after_program, setting)]
    if search.subcommand == "grep":
        additions.append((search.insertions.after_subcommand, ["-I", "--no-textconv"]))
    elif search.subcommand == "diff":  # another program would not heed the attributes
        additions.append((search.insertions.after_subcommand, ["--no-ext-diff"]))
    return additions, [path for path in await _overridden(policy, top, setting, drafted) if path not in approved]


async def _names_a_blob(search: Search) -> bool:
    """Whether a git command names a blob or a tree by its id. An object's id does not say which file it is."""
    if not (ids := [text for text in search.operands if _OBJECT_ID.fullmatch(text)]):
        return False
    kinds = await read_with_git(search.folders[0], "cat-file", "--batch-check=%(objecttype)", input="\n".join(ids))
    return kinds is None or bool({"blob", "tree"} & set(kinds.split()))


async def _overridden(policy: Policy, top: Path, setting: list[str], drafted: Collection[Path]) -> list[Path]:
    """The restricted files that the repository's own attributes, which count for more than ours, make git show."""
    paths = await asyncio.to_thread(restricted_paths, policy, top)
    names = {path.relative_to(top).as_posix() for path in paths}
    listed = await read_with_git(top, "ls-files", "-z", ":(glob)**/.gitattributes") or ""
    files = {top / name for name in (".gitattributes", ".git/info/attributes", *listed.split("\0"))}
    files |= {folder / ".gitattributes" for path in paths for folder in path.parents if folder.is_relative_to(top)}
    unknown = any(path.name == ".gitattributes" for path in drafted)
    if not unknown and not any(
        file.is_file() and _SETS_DIFF.search(file.read_text(errors="replace")) for file in files
    ):
        return []
    names.update(await restricted_in_history(policy, top) or ())
    if unknown:
        return [top / name for name in sorted(names)]
    answer = await read_with_git(top, *setting, "check-attr", "-z", "--stdin", "diff", input="\0".join(names))
    fields = (answer or "").split("\0")
    binary = {name for name, value in zip(fields[::3], fields[2::3], strict=False) if value == "unset"}
    return [top / name for name in sorted(names - binary)]


async def _attributes_file(policy: Policy, top: Path, approved: list[Path]) -> Path:
    """Writes the attributes that hide restricted files.

    It takes the place of the user's own file of attributes, so it starts with that one's text.
    """
    configured = (await read_with_git(top, "config", "--global", "--path", "core.attributesFile") or "").strip()
    users = Path(configured or Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/attributes"))
    lines = [users.read_text("utf-8", "surrogateescape")] if users.is_file() else []
    lines += _attribute_lines(policy, top)
    lines += [_line(f"/{escape_glob(path.relative_to(top).as_posix())}", hide=False) for path in approved]
    data = "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
    file = policy.overflow / f"attributes-{storage.digest(data)}"  # commands can read this folder in a sandbox too
    storage.write_private(file, data)
    return file


def _attribute_lines(policy: Policy, top: Path) -> Iterator[str]:
    """Yields the lines of that file. The last line that matches a path wins."""
    if policy.mode != "bypass":
        yield from (_line("**/secrets/*"), _line("**/secrets/*.*", hide=False))
        yield from (_line(f"**/secrets/*.{extension}") for extension in TYPES_IN_SECRETS)
        yield from (_line(f"**/secrets/{name}", hide=False) for name in BUILD_FILES)
        yield from (_line(name + ending) for name in SECRET_NAMES for ending in ("", *COPY_ENDINGS))
        yield from (_line(before + name + after) for name in SECRET_NAMES for before, after in COPY_WRAPPINGS)
        yield from (_line(name, hide=False) for name in PUBLIC_NAMES)
        yield from (_line(f"**/{name}") for name in HOME_FILES)
        yield from (_line(f"**/{name}/**") for name in SECRET_FOLDERS)
    yield from (_line(glob, hide=False) for glob in _globs(opening_rules(policy), policy, top))
    yield from map(_line, _globs(path_rules(policy), policy, top))


def _globs(rules: list[Rule], policy: Policy, top: Path) -> Iterator[str]:
    """The rules' patterns as git takes them: from the top of the repository, and without braces."""
    from bracex import expand

    prefix = escape_glob(top.as_posix()).rstrip("/") + "/"
    for whole in (whole for rule in rules for whole in absolute_globs(rule.pattern or "*", policy.roots)):
        for glob in expand(whole, keep_escapes=True):
            if glob.startswith(prefix):
                yield "/" + glob.removeprefix(prefix)
            elif "/**/" in glob and prefix.startswith(glob.partition("**/")[0]):
                yield "**/" + glob.partition("/**/")[2]


def _line(glob: str, *, hide: bool = True) -> str:
    """One line of attributes, for a glob in any letter case."""
    any_case = re.sub(r"\[[^]]*\]|\\.|([A-Za-z])", _in_any_case, glob)
    quoted = any_case.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{quoted}" {"-diff" if hide else "!diff"}'


def _in_any_case(found: re.Match[str]) -> str:
    return f"[{found[1].lower()}{found[1].upper()}]" if found[1] else found[0]

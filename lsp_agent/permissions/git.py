"""Keeps git from starting the programs that an untrusted repository's configuration names."""

import os
import re
from pathlib import Path

from lsp_agent.process.children import child_environment, find_program, run

_VARIABLES = {
    "GIT_PAGER": "cat",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch, through the repository's ssh command
    "GIT_ALLOW_PROTOCOL": "none",  # the same, for a git that is too old for that
}
_ALWAYS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.alternateRefsCommand": "true",
    "log.showSignature": "false",
    "safe.bareRepository": "explicit",
    **{f"gpg.{kind}program": os.devnull for kind in ("", "openpgp.", "x509.", "ssh.")},
}
# A setting cannot be unset from outside, so each helper is replaced by one that does no harm.
_PLAIN_DIFF = 'plain() { [ $# -lt 7 ] || command -p diff -u -L "a/$1" -L "b/$1" -- "$2" "$5"; true; }; plain'
_HELPERS = {
    r"filter\..*\.(clean|smudge|process)": "",
    r"filter\..*\.required|hook\..*\.enabled": "false",
    r"diff\..*\.textconv": "command -p cat <",
    r"diff\..*\.cachetextconv": "false",
    r"diff\.(.*\.command|external)": _PLAIN_DIFF,
    r"merge\..*\.driver|hook\..*\.command|lfs\..*\.(clean|smudge|path)": "false",
}
_MAY_NAME_A_HELPER = re.compile(
    rb"\[\s*(?:filter|diff|merge|gpg|pager|include|hook|lfs|extensions)|fsmonitor|hookspath|pager|promisor|command|worktree",
    re.IGNORECASE,
)
_SUBMODULE_MODE = (0o160000).to_bytes(4)
_MOST_REPOSITORIES = 500


async def safe_git_environment(cwd: Path, command: str = "git") -> dict[str, str]:
    """Returns the variables for a read-only `command` that runs unasked. One that has no git in it needs none."""
    if "git" not in command:
        return {}
    settings, repository = dict(_ALWAYS), repository_at(cwd)
    if repository and may_have_helpers(repository):
        keys = await _repository_keys(repository)
        if keys is None:
            return {"GIT_DIR": os.devnull}  # git cannot be made safe here, so it finds no repository
        for pattern, harmless in _HELPERS.items():
            settings |= {key: harmless for key in keys if re.fullmatch(pattern, key, re.DOTALL)}
    return _variables(settings)


async def read_with_git(folder: Path, *arguments: str, input: str | None = None) -> str | None:
    """Returns what a git command that reads no file's text prints, or None if it fails."""
    if (git := find_program("git", not_under=[repository_at(folder) or folder])) is None:
        return None
    environment = child_environment() | _variables(_ALWAYS)
    fed = None if input is None else os.fsencode(input)
    done = await run([git, *arguments], cwd=folder, env=environment, input=fed)
    return None if done.returncode else os.fsdecode(done.stdout)


def repository_at(folder: Path) -> Path | None:
    """Finds the folder where git's search from `folder` may stop. A bare repository can be committed inside another."""
    marks = (".git", "HEAD")
    return next((at for at in (folder, *folder.parents) if any(os.path.lexists(at / mark) for mark in marks)), None)


def may_have_helpers(repository: Path) -> bool:
    """Whether a reading git might start a program. It does not in an ordinary repository with no submodule."""
    own = repository / ".git"
    try:
        names = os.listdir(own)
        files = [own / name for name in ("config", "HEAD", *(name for name in names if "index" in name))]
        if not {"objects", "refs"} <= set(names) or "commondir" in names or not all(map(Path.is_file, files)):
            return True
        config, _, *indexes = (file.read_bytes() for file in files)
    except OSError:
        return True
    hooked = os.path.lexists(own / "hooks/post-index-change") or os.path.lexists(repository / "HEAD")
    submodules = "modules" in names or any(_SUBMODULE_MODE in index for index in indexes)
    return hooked or submodules or bool(_MAY_NAME_A_HELPER.search(config))


def _variables(settings: dict[str, str]) -> dict[str, str]:
    inherited = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    variables = {**_VARIABLES, "GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


async def _repository_keys(top: Path) -> set[str] | None:
    """The keys that a repository and its submodules set, through includes too. None if git does not obey us."""
    git = find_program("git", not_under=[top])
    keys: set[str] = set()
    folders = [top]
    for folder in folders:
        if git is None or len(folders) > _MOST_REPOSITORIES:
            return None
        listed = await _fields(git, folder, "config", "--list", "--show-scope", "--name-only", "-z")
        scoped = list(zip(listed[::2], listed[1::2], strict=False))
        if ("command", "core.fsmonitor") not in scoped:  # before 2.31, git ignores settings in variables
            return None
        keys |= {key for scope, key in scoped if scope in ("local", "worktree")}
        below = [folder / row.partition("\t")[2] for row in await _submodule_rows(git, folder)]
        below += _stored_submodules(top) if folder == top else []
        folders += [each for each in map(Path.resolve, below) if each not in folders and repository_at(each) == each]
    return keys


async def _submodule_rows(git: Path, folder: Path) -> list[str]:
    return [row for row in await _fields(git, folder, "ls-files", "--stage", "-z", ":/") if row.startswith("160000")]


def _stored_submodules(top: Path) -> list[Path]:
    """The git folders of submodules that history has, though the work tree may not."""
    found = []
    for folder, below, files in os.walk(top / ".git/modules"):
        if "HEAD" in files:
            found.append(Path(folder))
            below[:] = [name for name in below if name == "modules"]
    return found


async def _fields(git: Path, folder: Path, *arguments: str) -> list[str]:
    environment = child_environment() | _variables({"core.fsmonitor": ""})
    done = await run([git, *arguments], cwd=folder, env=environment)
    return os.fsdecode(done.stdout).split("\0")

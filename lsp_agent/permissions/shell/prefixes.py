"""Chooses the start of a command that "Always" offers to allow."""

import os
import re
from itertools import takewhile

from lsp_agent.permissions.shell import programs
from lsp_agent.permissions.shell.wrappers import ELEVATORS

# They test, check or format, whatever their arguments.
_CHECKERS = re.compile(
    "pytest|tox|nox|mypy|pyright|pylint|flake8|black|isort|jest|vitest|mocha|tsc|eslint|prettier|rspec|rubocop"
    "|phpunit|ctest|gofmt|rustfmt|shellcheck|stylua|luacheck|busted"
)
# They run the command that follows, so its prefix is what counts.
_RUNNERS = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|hatch|rye) run|(?:npm|pnpm|yarn|bundle) exec|npx|bunx|uvx|(?:py|python[\d.]*) -m) "
)
_INTERPRETERS = re.compile(r"py|python[\d.]*|node|tsx|ruby|perl|php|lua|bash|sh|zsh|pwsh")
# With further arguments these could do something else altogether, so only the exact command is offered.
_EXACT = {*programs.CHANGERS, *programs.COPIERS, *programs.READERS, *ELEVATORS}
_EXACT |= {"sed", "awk", "find", "xargs", "env", "eval", "exec", "source", ".", "nohup", "watch"}
_EXACT |= {"dd", "kill", "pkill", "killall", "curl", "wget", "ssh", "scp"}
_CMDLET = re.compile(r"[A-Z][a-z]+-|(?:del|rd|ri|erase)$")
_GIT = ("add", "commit", "fetch", "pull", "switch", "merge", "cherry-pick", "mv", "apply", "tag")
_DESTRUCTIVE = re.compile(r"rm|rmi|delete|destroy|drop|prune|reset|publish|push|exec")


def prefix_length(words: list[str], cwd: str | None) -> int:
    """Returns how many of a command's words name what it does, as `npm run test` does. Zero means that all count."""
    program = os.path.basename(words[0]).removesuffix(".exe")
    if runner := _RUNNERS.match(" ".join([program, *words[1:3]]) + " "):
        own = runner[0].count(" ")
        if len(words) == own or words[own].startswith("-"):
            return 0
        inner = prefix_length(words[own:], cwd)
        if not inner and runner[0].endswith("-m "):
            inner = 1  # a module
        return own + inner if inner else 0
    if _CHECKERS.fullmatch(program):
        return 1
    if _INTERPRETERS.fullmatch(program):
        return 2 if len(words) > 1 and re.fullmatch(r"[\w./][\w./-]*\.\w+|--test", words[1]) else 0
    if program == "git":
        return 2 if len(words) > 1 and words[1] in _GIT else 0
    subcommands = list(takewhile(re.compile(r"[a-z][a-z0-9:_-]*").fullmatch, words[1:3]))
    if program in _EXACT or _CMDLET.match(program) or any(map(_DESTRUCTIVE.fullmatch, subcommands)):
        return 0
    if program in ("docker", "podman") and subcommands[:1] == ["run"]:
        return 0
    if program in ("go", "cargo", "ruff", "make", "pip", "pip3") or _is_path(subcommands[1:], cwd):
        subcommands = subcommands[:1]  # what follows is an operand
    if subcommands:
        return 1 + len(subcommands)
    return 1 if "/" in words[0] and not os.path.isabs(words[0]) else 0  # a script of the project's


def _is_path(words: list[str], cwd: str | None) -> bool:
    return bool(words and cwd) and os.path.isfile(os.path.join(cwd or "", words[0]))

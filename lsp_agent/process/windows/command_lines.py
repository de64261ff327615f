"""Turns a program and its arguments into what Windows can start, so that each argument arrives as it was given.

`subprocess` quotes arguments for the C runtime. cmd.exe and Git Bash read a command line by other rules, so they get
their text in a variable instead.
"""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from lsp_agent.process.programs import program_at
from lsp_agent.process.quoting import quote_for_cmd

_LINE = "LSP_AGENT_LINE"
_LONGEST_FOR_CMD = 8_000  # cmd.exe's limit is 8,191 characters, and a script adds some of its own


def startable(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Returns the words and the variables to start `command` with. Raises `OSError` if it cannot be started."""
    name, *arguments = map(str, command)
    variables = {key.upper(): value for key, value in env.items()}
    variables.setdefault("SYSTEMROOT", os.environ["SYSTEMROOT"])  # without it, a program has no sockets
    program = _located(name, cwd, variables.get("PATH", ""))
    if program.suffix.lower() in (".bat", ".cmd"):
        variables[_LINE] = _batch_line([str(program), *arguments], variables)
        # npm's scripts run `node`, which cmd.exe would first look for in the project.
        variables["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
        return [
            os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe"),
            "/d",
            "/v:off",
            "/c",
            f"%{_LINE}%",
        ], variables
    if program.stem.lower() in ("bash", "sh") and arguments[:2] == ["-c", "--"] and len(arguments) == 3:
        variables[_LINE] = arguments[2]
        return [str(program), "-c", f'eval -- "${_LINE}"'], variables
    return [str(program), *arguments], variables


def _located(name: str, cwd: Path, path: str) -> Path:
    """Finds a program as Unix would. Windows would search our own folder and our own PATH, and only for an `.exe`."""
    folders = [cwd] if os.path.dirname(name) else map(Path, filter(os.path.isabs, path.split(os.pathsep)))
    for folder in folders:
        if found := program_at(folder / name):
            return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def _batch_line(words: list[str], variables: Mapping[str, str]) -> str:
    if any("\n" in word or "\r" in word for word in words):
        raise OSError(errno.EINVAL, "A batch file cannot take an argument with a line break", words[0])
    line = " ".join(map(quote_for_cmd, words))
    for name in re.findall("%([^%:]+)(?=[%:])", line):  # a script that passes its arguments to `call` would expand it
        if name.upper() in (*variables, _LINE, "CD", "CMDCMDLINE"):
            raise OSError(errno.EINVAL, f"A batch file cannot take an argument with %{name}%", words[0])
    if len(line) > _LONGEST_FOR_CMD:
        raise OSError(errno.E2BIG, f"A batch file takes at most {_LONGEST_FOR_CMD:,} characters of arguments", words[0])
    return line

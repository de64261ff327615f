"""Whether git keeps a file with LF, whatever line endings it has in this checkout."""

import os
import subprocess
from pathlib import Path

from lsp_agent.process.children import child_environment, find_program

# None of these commands runs a filter. This keeps them from starting a repository's other helpers.
_NO_HELPERS = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
}


def stored_with_lf(top: Path, name: str) -> bool:
    """Whether git turns the file's CRLF into LF, by `core.autocrlf` or its attributes. `top` is the repository."""
    if not (program := find_program("git", not_under=[top])):
        return False

    def git(*arguments: str) -> list[str]:
        command = [str(program), "-c", "core.fsmonitor=", *arguments]
        env = child_environment() | _NO_HELPERS
        done = subprocess.run(command, cwd=top, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        return os.fsdecode(done.stdout).split("\0")[:-1]

    text, eol = git("check-attr", "-z", "text", "eol", "--", name)[2::3] or ("unset", "unset")
    if text == "unset":
        return False
    if text == "set" or (text != "auto" and eol in ("lf", "crlf")):
        return True
    if text != "auto" and git("config", "-z", "--type=bool-or-str", "core.autocrlf") not in (["true"], ["input"]):
        return False
    # Left to guess, git does not touch a file that was committed with CR in it.
    committed = git("ls-files", "-z", "--eol", "--", f":(literal){name}")
    return all(row.startswith(("i/lf", "i/none")) for row in committed)

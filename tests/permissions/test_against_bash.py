"""Real bash runs generated lines, in which every program only records its arguments."""

import os
import random
import subprocess

from lsp_agent.permissions.shell.parse import parse
from lsp_agent.permissions.shell.words import with_file_names
from tests.support.project import require

RECORDER = r"""PATH=/nowhere
command_not_found_handle() { local IFS=$'\1'; local line="$*"; printf '%s\0' "${line//$'\n'/$'\2'}" >&9; }
"""
PIECES = [
    " ",
    " ",
    "for v in a b; do p $v",
    "; done",
    "if p; then ",
    "; fi",
    "{ p",
    "; }",
    "v=",
    "~",
    "<<-E\n",
    " ",
    " ",
    "p",
    "q",
    " p ",
    " q ",
    "-o",
    "2",
    "=",
    "\n",
    "\t",
    ";",
    " && ",
    " || ",
    " | ",
    "#",
    "!",
]
PIECES += ["'", '"', "\\", "\\\n", "$", "`", "$(", "(", ")", "{", "}", ",", "*", "[", "]", "${v:-", "$v", "é", "$'"]
PIECES += ["'a b'", '"a b"', "$(q)", "`q`", '"$(q)"', "{a,b}", " >f ", " 2>&1 ", "<", "<<<", "<<E\n", "<<'E' ", "\nE\n"]


def disagreement(line, folder):
    """A command that bash ran and the classifier did not foresee, in a line that it claims to understand."""
    script = parse(line, str(folder))
    if script.unreadable:
        return None
    foreseen = [with_file_names(part.words, str(folder)) for part in script.every_part() if part.words]
    before = set(folder.iterdir())
    program = f"exec 9>&1 >/dev/null\n{RECORDER}{line}"
    env = {"HOME": os.path.expanduser("~")}
    done = subprocess.run([require("bash"), "-c", program], cwd=folder, env=env, input=b"", capture_output=True)
    for made in set(folder.iterdir()) - before:
        made.unlink()
        if not any(redirect.writes for redirect in script.redirects):
            return made.name
    for record in done.stdout.decode(errors="replace").split("\0")[:-1]:
        ran = record.replace("\2", "\n").split("\1")
        if not any(could_be(words, ran) for words in foreseen):
            return ran
    return None


def could_be(words, ran):
    known = next((index for index, word in enumerate(words) if not word.known), None)
    return [word.text for word in words[:known]] == ran[:known]


def lines(seed, count):
    chance = random.Random(seed)
    return ["p " + "".join(chance.choices(PIECES, k=chance.randint(1, 9))) for _ in range(count)]


def test_bash_runs_only_what_was_foreseen(tmp_path):
    (tmp_path / "file").touch()
    generated = lines(seed=1, count=2000)
    assert sum(not parse(line, str(tmp_path)).unreadable for line in generated) > 300
    assert {line: found for line in generated if (found := disagreement(line, tmp_path))} == {}

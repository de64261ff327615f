"""What typing at a terminal would do, so that it can be judged as a command is."""

import re
import shlex
from pathlib import Path

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.text.lines import to_lf

INTERRUPT = "\x03"
_SHELLS = ("bash", "sh", "dash")
_BARE_SHELL = re.compile(rf"\s*(/usr)?(/bin/)?({'|'.join(_SHELLS)})(\s+(-i|-l|--login|--norc|--noprofile))*\s*")
_GOES_ON = re.compile(r"(\\|\||&&)\s*\Z")
_CLOSED_HEREDOC = re.compile(r"""(?s)<<-?\s*["']?(\w+)\b.*?\n\t*\1\n""")
_KEYS = re.compile(r"[\0-\t\v-\x1f\x7f]")


def effects_of(text: str, started_as: str, in_front: tuple[Path, Path] | None, cwd: Path, *, wary: bool) -> Effects:
    """Returns the effects of typing `text`, which includes what was `unfinished`. If `wary`, none count as reads."""
    line = to_lf(text).removesuffix("\n")
    at_a_prompt = _BARE_SHELL.fullmatch(started_as) and in_front and in_front[0].name in _SHELLS
    # Editing keys, completion and history change a line after we have seen it. A second line may go to what the first
    # one starts.
    as_typed = line.isprintable() and "!" not in line and not line.startswith("^") and not unfinished(text, started_as)
    opaque = wary or not (at_a_prompt and as_typed)
    shown = _KEYS.sub(lambda key: f"^{chr(ord(key[0]) ^ 64)}", line) or "Enter"
    command = _KEYS.sub(lambda key: key[0] if key[0] == "\t" else "\n", line)  # what follows a key may start a line
    return Effects(shown, command=command, cwd=str(in_front[1] if in_front else cwd), acts=opaque, opaque=opaque)


def unfinished(text: str, started_as: str) -> str:
    """Returns the end of `text` that the program will join to the next input."""
    text = to_lf(text.rpartition(INTERRUPT)[2])
    is_open = _GOES_ON.search(text) or (_BARE_SHELL.fullmatch(started_as) and _has_open_quote(text))
    return text if is_open else text.rpartition("\n")[2]


def _has_open_quote(text: str) -> bool:
    text = _CLOSED_HEREDOC.sub("\n", text.replace("<<<", "<"))
    try:
        shlex.split(text)
    except ValueError:
        return True
    return "<<" in text

"""Programs that run another command, and what that command is."""

import os
import re
from collections.abc import Iterator

import msgspec

from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.words import Word


class _Wrapper(msgspec.Struct, frozen=True):
    valued: str = ""  # the options that take the next word
    harmless: str | None = None  # a pattern for the options with which it only runs the command
    operands: int = 0  # how many come before the command


ELEVATORS = ("sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
FOUND = "{}"  # stands for the files that `find` or `xargs` hands on
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_AS_ANOTHER_USER = _Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt")
_WRAPPERS = {
    **dict.fromkeys(("sudo", "doas", "pkexec", "run0"), _AS_ANOTHER_USER),
    **dict.fromkeys(("nohup", "setsid", "busybox", "builtin", "coproc", "caffeinate", "chronic"), _Wrapper()),
    "command": _Wrapper(harmless="--"),
    "env": _Wrapper("-u --unset -C --chdir", harmless="--"),  # clearing variables would undo what makes git safe
    "exec": _Wrapper("-a"),
    "time": _Wrapper("-f -o --format --output", harmless="-p"),
    "nice": _Wrapper("-n --adjustment", harmless=r"-n?\d*"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e", harmless=r"-[ioe][L\d]*"),
    "timeout": _Wrapper("-k -s --kill-after --signal", r"-[ks]\w*|--(?:foreground|preserve-status|signal=\w+)", 1),
    "flock": _Wrapper("-w -E", operands=1),
    "taskset": _Wrapper(operands=1),
    "watch": _Wrapper("-n --interval"),
    "xargs": _Wrapper("-I -n -P -L -d -s -a -E", harmless=r"-[0rt]+|-[nPL]\d*|-I(?:\{\})?|--null|--no-run-if-empty"),
}


def unwrap(part: Part, fed: str | None) -> str | None:
    """Fills in what `part` runs. Where that is a command line, it is returned for the caller to parse."""
    program, arguments = part.program, part.arguments
    if program == "eval" or (program == "watch" and len(arguments) == 1):
        return " ".join(arguments)
    if program == "trap" or (program == "env" and arguments[:1] == ["-S"]):
        return " ".join(arguments[1:]) if program == "env" else "".join(arguments[:1])
    if program in (*_SHELLS, "su", "runuser"):
        return _shell_line(part, fed)
    if program == "find":
        part.inner = _find_commands(part)
    elif program in _WRAPPERS and not (program == "command" and arguments[:1] in (["-v"], ["-V"])):
        _wrapped(part, _WRAPPERS[program])
    return None


def destination(part: Part, home: Word) -> str | None:
    """Returns the folder that the shell is in after `part` has succeeded."""
    if part.program in ("command", "builtin", "time") and part.inner:
        return destination(part.inner[0], home)
    if part.program not in ("cd", "pushd", "popd"):
        return part.cwd
    operands = [word for word in part.words[1:] if word.text not in ("--", "-L")] or [home]
    target = operands[0]
    searched = os.environ.get("CDPATH") and not target.text.startswith((".", "/"))
    if part.program == "popd" or len(operands) > 1 or searched or target.text.startswith(("-", "+")):
        return None
    if not target.known or target.pattern or not (part.cwd or os.path.isabs(target.text)):
        return None
    return os.path.normpath(os.path.join(part.cwd or "", target.text))


def find_action(words: Iterator[Word]) -> list[Word]:
    """Takes from `words` the command that follows `-exec`, and the word that ends it."""
    taken: list[Word] = []
    for word in words:
        if word.text == ";" or (word.text == "+" and taken and taken[-1].text == FOUND):
            break
        taken.append(word)
    return taken


def _shell_line(part: Part, fed: str | None) -> str | None:
    arguments = part.arguments
    for index, argument in enumerate(arguments[:-1]):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", argument):
            plain = part.program in ("bash", "sh") and len(arguments) == 2 and re.fullmatch("-[eu]*c", argument)
            # sh may be dash, which reads these as something else.
            portable = part.program == "bash" or not re.search(r"&>|\$'|\[\[|<<<|[<>]\(", arguments[-1])
            part.only_wraps = bool(plain and portable) and part.words[-1].known and not part.words[-1].pattern
            return next((each for each in arguments[index + 1 :] if each != "--"), "")
    if part.upstream and part.upstream.program in ("echo", "printf"):
        return " ".join(part.upstream.arguments)
    return fed


def _wrapped(part: Part, wrapper: _Wrapper) -> None:
    words, cwd, harmless = part.words[1:], part.cwd, wrapper.harmless is not None
    while words and words[0].text.startswith("-"):
        option = words.pop(0).text
        harmless = harmless and bool(re.fullmatch(wrapper.harmless or "", option))
        if option == "--":
            break
        value = words.pop(0).text if words and option in wrapper.valued.split() else option.partition("=")[2]
        if option.startswith(("-C", "-D", "--chdir")) and cwd:
            cwd = os.path.join(cwd, value)
        harmless = harmless and (option != "-I" or value == FOUND)
    del words[: wrapper.operands]
    assignments = []
    while words and re.match(r"\w+=", words[0].text):
        assignments.append(words.pop(0))
    if not words:
        return
    own = part.words[: len(part.words) - len(words)]
    part.only_wraps = harmless and all(word.known and not word.pattern for word in own)
    part.only_wraps &= not assignments or part.program in ("env", "time")
    if part.program == "xargs":
        source = part.upstream
        echoed = source.words[1:] if source and source.program in ("echo", "printf") else []
        fed = [Word(word.text, FOUND, False, word.pattern) for word in echoed] or [Word(FOUND, FOUND, known=False)]
        marked = any(FOUND in word.text for word in words)
        words = [new for word in words for new in _filled(word, fed)] + ([] if marked else fed)
    part.inner = [Part(words, cwd, assignments, part.upstream if part.program == "xargs" else None)]


def _find_commands(part: Part) -> list[Part]:
    commands: list[Part] = []
    words = iter(part.words[1:])
    for word in words:
        if word.text in _FIND_ACTIONS:
            command = Part([], part.cwd if word.text == "-exec" else None, upstream=Part(part.words, part.cwd))
            for argument in find_action(words):
                command.words += _filled(argument, [Word(FOUND, FOUND, known=False)])
            commands.append(command)
    return commands


def _filled(word: Word, fed: list[Word]) -> list[Word]:
    if FOUND not in word.text:
        return [word]
    return fed if word.text == FOUND else [Word(word.text, word.source, known=False)]

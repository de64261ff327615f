"""Works out what one simple command does: whether it only reads, and which paths it touches."""

import os
import re
from pathlib import PurePath

from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.permissions.secret_values import names_a_secret
from lsp_agent.permissions.shell import programs
from lsp_agent.permissions.shell.git_commands import read_git
from lsp_agent.permissions.shell.languages import read_awk, read_find, read_sed, read_test, required_tests
from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.toolchains import read_toolchain
from lsp_agent.permissions.shell.usage import Reading, Usage, read, split
from lsp_agent.permissions.shell.words import Word, with_file_names
from lsp_agent.permissions.shell.wrappers import FOUND, destination

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_HARMLESS_SETTING = re.compile(
    r"(?:LANG|LANGUAGE|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|CLICOLOR|COLUMNS|LINES|TERM|CI)=(?:\w[\w/+-]*(?:\.[\w-]+)?)?"
    r"|(?:GIT_)?PAGER=(?:cat)?"
)
# The shell itself acts on these, or they are among those that a command is given.
_SHELL_VARIABLE = re.compile(
    r"(?:BASH|GIT_|LSP_AGENT_|LC_|LD_|HIST|COMP|PS\d|OPT|MAIL|PROMPT).*|.*(?:PATH|IGNORE|PWD|RANDOM)|.*\W.*"
    r"|IFS|ENV|HOME|SECONDS|LINENO|SHELLOPTS|POSIXLY_CORRECT|TMPDIR|GLOBSORT|PAGER|TEXTDOMAIN(?:DIR)?"
)
_SHELL_OPTIONS = re.compile(r"(?:[-+][euxv]+ |[-+][euxv]*o (?:pipefail|errexit|nounset|xtrace) )+")
_LANGUAGES = {"git": read_git, "find": read_find, "sed": read_sed, "awk": read_awk, "gawk": read_awk, "mawk": read_awk}


def classify(part: Part) -> Reading:
    """Returns what a simple command touches, with an objection unless it is a known read."""
    reading = _reading(part) if part.words else Reading()
    if setting := next((word for word in part.assignments if not _is_harmless(word, part)), None):
        reading.objection = f"setting {setting.text.partition('=')[0]} can change what a command does"
    elif part.words and not _is_plainly_named(part.words[0]):
        reading.objection = f"`{part.words[0]}` is not known to be read-only"
    return reading


def is_harmless_setting(word: Word) -> bool:
    """Whether an assignment changes only how output looks."""
    return word.known and bool(_HARMLESS_SETTING.fullmatch(word.text))


def _is_harmless(assignment: Word, part: Part) -> bool:
    name = assignment.text.partition("=")[0]
    stays_in_the_shell = not part.words and name not in os.environ and not _SHELL_VARIABLE.fullmatch(name)
    return stays_in_the_shell or is_harmless_setting(assignment)


def _is_plainly_named(name: Word) -> bool:
    return name.known and not name.pattern and os.path.dirname(name.text) in _SYSTEM_FOLDERS


def _reading(part: Part) -> Reading:
    program, line = part.program, " ".join(part.arguments)
    if part.unfamiliar:
        unknown_reading = Reading(f"`{program}` is not known to be read-only")
        unknown_reading.contents = _possible_paths(part, part.words[1:], split(part.words[1:], Usage()).operands)
        return unknown_reading
    if part.only_wraps or program in programs.PRINTERS:
        return Reading()
    words = with_file_names(part.words[1:], part.cwd)
    if program in ("test", "[", "[["):
        return read_test(program, words)
    if program == "printf" and words and words[0].known and not re.search(r"^-v|%[^a-zA-Z%]*[hlLjzt]*n", line):
        return Reading()
    found = _found_files(part) if any(word.source == FOUND and not word.known for word in words) else None
    if found:
        words = [new for word in words for new in (found.names if word.source == FOUND else [word])]
    reading = _known_program(part, words) or _unknown_program(part, words)
    if reading.objection:
        operands = split(words, Usage(texts="-m")).operands if program == "git" else []
        reading.names += _possible_paths(part, words, operands)
    if found and program not in ("ls", "stat", "du", "wc"):
        reading.named = () if reading.follows_links else found.named
        reading.searched, reading.follows_links = found.names, found.follows_links or reading.follows_links
    if not reading.objection and (unknown := next((word for word in words if not word.known), None)):
        reading.objection = f"the value of `{unknown}` is not known until it runs"
    return reading


def _known_program(part: Part, words: list[Word]) -> Reading | None:
    program, texts = part.program, [word.text for word in words]
    if answer := read_toolchain(part):
        return answer
    if program in _LANGUAGES:
        return _LANGUAGES[program](words)
    if program == "cd":
        target = destination(part, Word(os.path.expanduser("~")))
        return (
            Reading(names=[Word(target)])
            if target
            else Reading("the folder that `cd` goes to is not known until it runs")
        )
    if program in programs.READERS:
        return read(program, words, programs.READERS[program])
    if program in programs.ARCHIVE_LISTERS and len(texts) == 2:
        lists = re.fullmatch(programs.ARCHIVE_LISTERS[program], texts[0])
        is_local = re.fullmatch(r"[^-:\s][^:]*", texts[1])  # a colon would name another host
        return Reading(contents=words[1:]) if lists and is_local else None
    harmless = {
        "command": texts[:1] in (["-v"], ["-V"]),
        "set": bool(_SHELL_OPTIONS.fullmatch(" ".join(texts) + " ")),
        "export": not texts and bool(part.assignments),
        "printenv": bool(texts) and all(text.isidentifier() and not names_a_secret(text) for text in texts),
    }
    return Reading() if harmless.get(program) else None


def _unknown_program(part: Part, words: list[Word]) -> Reading:
    program = part.program
    reading = Reading(f"`{program}` is not known to be read-only")
    operands = split(words, Usage()).operands
    if program in programs.CHANGERS | programs.COPIERS:
        kept = len(operands) - 1 if program in programs.COPIERS else 0
        reading = Reading(f"`{program}` changes files", contents=operands[:kept], changed=operands[kept:])
        operands = []
    reading.contents += _possible_paths(part, words, operands)
    return reading


def _possible_paths(part: Part, words: list[Word], operands: list[Word]) -> list[Word]:
    """Lists the words that may be paths.

    Any operand may be a path, and so may what follows `--option=`, `of=`, `-o` or `@`.
    """
    values = (re.fullmatch(r"(?:[\w-]+=@?|-\w(?=[/.])|@)(.+)", word.text) for word in words)
    words = [*operands, *(Word(found[1]) for found in values if found)]
    return [word for word in words if _may_be_a_path(word.text, part.cwd or "")]


def _may_be_a_path(text: str, cwd: str) -> bool:
    """Whether a word may name a file.

    `/api/users` in a message is no path, because there is no `/api`. Nor is the `test` of `npm test`, as a rule.
    """
    if "/" not in text:
        return os.path.lexists(os.path.join(cwd, text)) or is_secret(PurePath(text))
    top = "/".join(text.split("/")[:2])
    return "\n" not in text and (not text.startswith("/") or os.path.lexists(top) or text.count("/") == 1)


def _found_files(part: Part) -> Reading | None:
    """Where the files lie that `find` or `git ls-files` hands to `part`, if it can do no harm with them."""
    source = part.upstream
    if source is None or part.program not in programs.TAKE_FOUND_FILES:
        return None
    arguments = source.arguments
    if any(is_secret(PurePath(text.replace("*", ""))) or is_secret(PurePath(text)) for text in arguments):
        return None
    if source.program == "git" and arguments[:1] == ["ls-files"] and not any("format" in each for each in arguments):
        by_ending = all(re.fullmatch(r"\*\.\w+", each) for each in arguments[1:])
        return Reading(names=[Word(".")], follows_links=True, named=tuple(arguments[1:]) if by_ending else ())
    own_output = {"-printf", "-ls"} & set(arguments) or (source.inner and "-exec" in arguments)
    if source.program != "find" or own_output:
        return None
    tests = required_tests(source.words[1:])
    only_files = ("-type", "f") in tests
    named = tuple(value for test, value in tests if test == "-name" and re.fullmatch(r"[\w*.-]+", value))
    whole_names = "-exec" in arguments or "-print0" in arguments  # else xargs may split a name into other paths
    starts = read_find(with_file_names(source.words[1:], source.cwd)).names
    return Reading(names=starts, follows_links=not (only_files and whole_names), named=named[:1])

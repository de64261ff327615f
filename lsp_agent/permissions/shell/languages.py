"""Programs whose arguments are a small language: find, sed, awk and test."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from lsp_agent.permissions.shell.usage import Reading, Usage, read, split
from lsp_agent.permissions.shell.words import Word
from lsp_agent.permissions.shell.wrappers import find_action

_FIND_SWITCH = re.compile(
    r"[()!,]|-(?:a|o|and|or|not|print0?|ls|prune|quit|empty|depth|xdev|mount|readable|writable|executable|true|false"
    r"|daystart|nouser|nogroup)"
)
_FIND_VALUED = re.compile(
    r"-(?:i?(?:name|path|wholename|regex|lname)|x?type|(?:max|min)depth|size|[acm](?:time|min)|perm|user|group|[ug]id"
    r"|links|inum|printf|regextype|newer[acm]t)"
)

# A delimiter inside brackets ends the expression in one sed and not in another, so that is not understood.
_SED_REGEX = r"(?:\\.|\[\^?\]?(?:\[:\w+:\]|(?!{0})[^\]\[\n])*\]|(?!{0})[^\\\[\n])*+"
_SED_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|[+~]\d+|/{_SED_REGEX.format('/')}/I?)"
_SED_SUBSTITUTE = rf"s(?P<d>[/|#,@:!%]){_SED_REGEX.format('(?P=d)')}(?P=d)(?:\\.|(?!(?P=d))[^\\\n])*(?P=d)[gpIi\d]*"
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_SED_ADDRESS}(?: *+, *+{_SED_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxlz=}}]|[qQ]\d*|{_SED_SUBSTITUTE}) *(?=[;\n}}]|\Z))[\s;]*"
)
_SED = Usage(texts="-e --expression", script="-e --expression")
_SED_OPTIONS = ("-e", "-n", "-E", "-r", "-s", "-u", "-z", "--expression", "--quiet", "--silent", "--regexp-extended")

_AWK = Usage(texts="-F -v", script="")
# `>` and `|` send output elsewhere only after a `print`. Quotes are not looked into, so this errs towards asking.
_AWK_ACTS = re.compile(
    r"system|getline|ARGV|ARGC|ENVIRON|SYMTAB|@|\\\n|\A(?>.*?print).*(?:>|(?<!\|)\|(?!\|))", re.DOTALL
)


def read_find(words: Sequence[Word]) -> Reading:
    """Works out what `find` touches, given its arguments."""
    starts = list(takewhile(lambda word: not word.text.startswith(("-", "(", "!")), words))
    reading, rest = Reading(names=starts or [Word(".")]), iter(words[len(starts) :])
    for word in rest:
        if word.text == "-exec":
            find_action(rest)  # that command is a part of its own
        elif word.text in ("-newer", "-samefile"):
            reading.names.append(next(rest, word))
        elif _FIND_VALUED.fullmatch(word.text):
            next(rest, None)
        elif not _FIND_SWITCH.fullmatch(word.text):
            reading.objection = reading.objection or f"`find {word.text}` can do more than list files"
            reading.changed = starts if word.text == "-delete" else reading.changed
            reading.names += [] if word.text.startswith("-") else [word]
    return reading


def required_tests(words: Sequence[Word]) -> list[tuple[str, str]]:
    """Returns the tests, with their values, that every file passes which `find` hands on."""
    tests, negated, texts = [], False, (word.text for word in words)
    if {"-o", "-or", ",", "(", "-L", "-follow"} & {word.text for word in words}:
        return []
    for text in takewhile(lambda text: not text.startswith(("-print", "-exec")), texts):
        if _FIND_VALUED.fullmatch(text) or text in ("-newer", "-samefile"):
            value = next(texts, "")
            tests += [] if negated else [(text, value)]
        negated = text in ("!", "-not")
    return tests


def read_sed(words: Sequence[Word]) -> Reading:
    """Works out what `sed` touches, given its arguments."""
    arguments, reading = split(words, _SED), read("sed", words, _SED)
    script = "\n".join(word.text for word in arguments.values("-e --expression") or arguments.operands[:1])
    if option := next((name for name, _ in arguments.options if name not in _SED_OPTIONS), None):
        reading.objection = f"`sed {option}` can do more than read"
        reading.changed = reading.contents if arguments.given("-i -I --in-place") else []
    position = 0
    while found := _SED_COMMAND.match(script, position):
        position = found.end()
    if position < len(script) and not reading.objection:
        reading.objection = "this sed script may do more than print"
    return reading


def read_awk(words: Sequence[Word]) -> Reading:
    """Works out what `awk` touches, given its arguments."""
    arguments, reading = split(words, _AWK), read("awk", words, _AWK)
    script = arguments.operands[0].text if arguments.operands else ""
    if _AWK_ACTS.search(script) or any(name not in ("-F", "-v") for name, _ in arguments.options):
        reading.objection = "this awk program may do more than print"
    # Options end at the program, so what looks like one after it is a file.
    reading.contents += words[words.index(arguments.operands[0]) + 1 :] if arguments.operands else []
    return reading


def read_test(program: str, words: Sequence[Word]) -> Reading:
    """Works out what a test touches. `-v` and the arithmetic of `[[` run the commands in an array's subscript."""
    texts = ["", *(word.text for word in words), ""]
    reading = Reading(names=[path for test, path in pairwise(words) if re.fullmatch("-[b-hkprsuwxLOGNS]", test.text)])
    comparisons = {"=", "==", "!="} | (set() if program == "[[" else {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
    for before, word, after in zip(texts, words, texts[2:], strict=False):
        compared = before in ("-z", "-n") or bool({before, after} & comparisons)
        arithmetic = program == "[[" and re.fullmatch("-(?:eq|ne|lt|le|gt|ge)", word.text)
        if word.text in ("-v", "-R") or arithmetic or not (word.known or (compared and not word.splits)):
            reading.objection = f"`{word}` in a shell test may do more than compare"
    return reading

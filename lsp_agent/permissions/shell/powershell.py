"""Takes a PowerShell line apart, into the same parts as a bash line.

Only plain words, quotes, pipes and lists are understood, and anything else is a doubt. A common cmdlet is judged as
the Unix command that touches the same files.
"""

import glob
import os
import re
from itertools import islice, pairwise

import msgspec
from msgspec.structs import replace

from lsp_agent.permissions.shell.script import Part, Redirect, Script
from lsp_agent.permissions.shell.words import Word
from lsp_agent.permissions.shell.wrappers import FOUND, destination

_TOKEN = re.compile(
    r"""(?P<space>[ \t,]+ | (?:[2*]>&1|[2*]?>\ ?\$null)(?=[\s;|]|$)) | (?P<end>&&|\|\||[;\r\n]) | (?P<pipe>\|)
    | (?P<redirect>[1-6*]?>>?) | (?P<comment>\#.*)
    | (?: '(?P<single>[^'\u2018-\u201b]*)' | "(?P<double>[^"`$\u201c-\u201e]*)"
        | (?P<bare>(?!--%)[\w./\\:*?=+~%^!\[\]-][\w./\\:*?=+~%^!\[\]@-]*) ) (?=[ \t\r\n,;|]|&&|$)
    | (?P<bracket>[(){}&]|\$\(|@[({]) | (?P<unknown>[^\s;|(){}&]+|.)""",
    re.VERBOSE,
)
_MOST_FILES = 2_000
# Other programs are not what they are on Unix: Windows' `sort /o` writes a file, and its `date` sets the clock.
_SAME_EVERYWHERE = ("git", "rg", "python", "pip", "node", "npm", "cargo", "rustc", "uv", "java", "whoami")


class _Cmdlet(msgspec.Struct, frozen=True):
    names: str  # in lower case, with its aliases
    like: str  # the Unix command
    switches: str = ""
    valued: str = ""  # the parameters that take a value which is no path


_WRITERS = ("set-content", "add-content ac", "out-file", "clear-content clc", "new-item ni")
_CMDLETS = (
    _Cmdlet("get-content gc cat type", "cat", "-raw", "-totalcount -head -first -tail -last -encoding"),
    _Cmdlet(
        "get-childitem gci dir ls",
        "ls",
        "-recurse -force -file -directory -name -hidden",
        "-filter -include -exclude -depth",
    ),
    _Cmdlet("get-item gi", "ls", "-force"),
    _Cmdlet("test-path", "ls", valued="-pathtype"),
    _Cmdlet("resolve-path", "ls", "-relative"),
    _Cmdlet("get-filehash", "cat", valued="-algorithm"),
    _Cmdlet(
        "select-string sls",
        "grep",
        "-simplematch -casesensitive -notmatch -allmatches -list -quiet -raw",
        "-pattern -context -encoding",
    ),
    _Cmdlet("set-location sl cd chdir", "cd"),
    _Cmdlet("get-location gl pwd", "echo"),
    _Cmdlet("write-output write-host echo", "echo", "-nonewline"),
    _Cmdlet("select-object select", "echo", "-unique", "-first -last -skip -property -expandproperty -index"),
    _Cmdlet("sort-object", "echo", "-descending -unique", "-property"),
    _Cmdlet("where-object", "echo", "-eq -ne -like -notlike -match -notmatch -gt -ge -lt -le"),
    _Cmdlet("measure-object measure", "echo", "-line -word -character -sum", "-property"),
    _Cmdlet("format-table ft format-list fl out-string out-null", "echo", "-autosize -wrap", "-property -width"),
    _Cmdlet("convertfrom-json convertto-json", "echo", valued="-depth"),
    _Cmdlet("remove-item ri rm del erase rmdir rd", "rm", "-recurse -force"),
    *(_Cmdlet(name, "touch", valued="-value -itemtype") for name in _WRITERS),
    _Cmdlet("move-item mi move mv", "mv"),
    _Cmdlet("rename-item rni ren", "mv"),
    _Cmdlet("copy-item cpi copy cp", "cp", "-recurse -force"),
)
_BY_NAME = {name: cmdlet for cmdlet in _CMDLETS for name in cmdlet.names.split()}
_CHANGERS = ("rm", "touch", "mv", "cp")


def parse_powershell(line: str, cwd: str) -> Script:
    """Returns the commands, redirects and unreadable parts in a line."""
    script, here = Script(), [cwd]
    for pipeline in _pipelines(line, script, cwd):
        for place in list(here):
            listing: Part | None = None
            for index, words in enumerate(pipeline):
                part = _part(words, place, listing, piped=index > 0)
                script.parts.append(part)
                if part.inner and part.inner[0].program == "ls":
                    listing = _as_find(part)
                elif part.inner and part.inner[0].program == "cd":
                    target = destination(part.inner[0], Word(os.path.expanduser("~")))
                    if target is None or not os.path.isdir(target):  # the line goes on where it was
                        script.unreadable.append("where it changes folder to")
                    here = [target or place]
    if script.redirects and here != [cwd]:
        script.unreadable.append("a redirect beside a change of folder")
    return script


def other_spellings(part: Part) -> list[str]:
    """Spells a cmdlet's call with each of its names, since a rule for one name is meant for all."""
    cmdlet = _BY_NAME.get(part.program.lower())
    return [" ".join([name, *part.arguments]) for name in cmdlet.names.split()] if cmdlet else []


def _pipelines(line: str, script: Script, cwd: str) -> list[list[list[Word]]]:
    """What is in brackets becomes a command of its own, so that deny rules see it."""
    pipelines: list[list[list[Word]]] = [[[]]]
    redirected, end = False, 0
    for token in _TOKEN.finditer(line):
        kind, command = token.lastgroup or "", pipelines[-1][-1]
        end += len(token[0].encode("utf-8", "replace"))
        if kind in ("bracket", "unknown"):
            script.unreadable.append(token[0])
        if kind in ("end", "bracket") or (kind == "bare" and token[0] == "="):
            pipelines.append([[]])
        elif kind == "pipe":
            pipelines[-1].append([])
        elif kind == "redirect":
            redirected = True
        elif kind in ("single", "double", "bare", "unknown"):
            word = Word(_as_path(token[kind]), token[0], known=kind != "unknown", end=end)
            if redirected:
                script.redirects.append(Redirect(word, cwd, writes=True))
            else:
                command.append(word)
            redirected = False
        elif "," in token[0] and kind == "space" and not (command and command[0].text.lower() in _BY_NAME):
            script.unreadable.append("a list of arguments")
    return [[words for words in pipeline if words] for pipeline in pipelines]


def _as_path(text: str) -> str:
    text = re.sub(r"""^"?(?:~|\$HOME|\$env:(?:USERPROFILE|HOME))(?=[/\\"]|$)""", "~", text, flags=re.IGNORECASE)
    return os.path.expanduser(text.strip('"').replace("\\", "/"))


def _part(words: list[Word], cwd: str, listing: Part | None, *, piped: bool) -> Part:
    name = words[0].text.lower().removesuffix(".exe")
    if cmdlet := _BY_NAME.get(name):
        like, understood = _translated(cmdlet, words[1:], cwd)
        inner = Part(like, cwd)
        if cmdlet.like == "grep" and listing:  # it searches the files that are piped to it
            inner = Part([*like, Word(FOUND, FOUND, known=False)], cwd, upstream=listing)
        takes_paths = piped and cmdlet.like in ("cat", "ls", "cd")
        reads = understood and not takes_paths and cmdlet.like not in _CHANGERS
        return Part(words, cwd, inner=[inner], only_wraps=reads, unfamiliar=not reads)
    if name in _SAME_EVERYWHERE:
        program = replace(words[0], text=name)
        return Part([program, *(each for word in words[1:] for each in _for_a_program(word, cwd))], cwd)
    return Part(words, cwd, unfamiliar=True)


def _translated(cmdlet: _Cmdlet, arguments: list[Word], cwd: str) -> tuple[list[Word], bool]:
    """The Unix command, and whether it covers all that the cmdlet is told to do."""
    understood, operands, rest = True, [], iter(arguments)
    for word in rest:
        name = word.source.lower()
        if name in (*cmdlet.valued.split(), "-erroraction"):
            next(rest, None)
        elif not name.startswith("-"):
            operands.append(word)
        elif name not in (*cmdlet.switches.split(), "-path", "-literalpath", "-destination"):
            understood = False
    given = {word.source.lower() for word in arguments}
    like = [Word(cmdlet.like)]
    if cmdlet.like == "echo":
        return like, understood
    if cmdlet.like == "grep":
        like += [Word("-e"), Word("pattern")]
        understood &= "-pattern" in given or not arguments or not arguments[0].source.lower().endswith("path")
        operands = operands if "-pattern" in given or not understood else operands[1:]
    elif cmdlet.like == "rm" and any(re.match("-r|-fr", name) for name in given):
        like.append(Word("-r"))
    elif cmdlet.like == "touch":
        operands = operands[:1]
    # `Env:` and `HKLM:` are drives too, and `file:stream` is not the file.
    understood &= not any(":" in re.sub(r"^[A-Za-z]:/", "", word.text) for word in operands)
    paths = [path for word in operands for path in _expanded(word, cwd, literal=cmdlet.like == "rm")]
    return [*like, *([Word("--")] if cmdlet.like != "cd" else []), *paths], understood


def _expanded(word: Word, cwd: str, *, literal: bool = False) -> list[Word]:
    """Expands a cmdlet's argument.

    Cmdlets expand wildcards even in quotes, in any letter case, and to names that start with a dot.
    """
    if not re.search(r"[*?\[]", word.text):
        return [word]
    if literal:
        return [replace(word, pattern=word.text)]
    folder, name = os.path.split(word.text)
    any_case = re.sub(r"\[[^]]*\]|[A-Za-z]", lambda at: f"[{at[0].strip('[]')}{at[0].strip('[]').swapcase()}]", name)
    names = list(islice(glob.iglob(os.path.join(folder, any_case), root_dir=cwd, include_hidden=True), _MOST_FILES))
    return [replace(word, known=False)] if len(names) == _MOST_FILES else [word, *map(Word, names)]


def _for_a_program(word: Word, cwd: str) -> list[Word]:
    """Expands a program's argument. Outside Windows, PowerShell expands a program's unquoted wildcards."""
    if os.name == "nt" or word.source[0] in "'\"":
        return [word]
    return [replace(each, end=word.end) for each in _expanded(word, cwd)]


def _as_find(listing: Part) -> Part:
    """The `find` that lists at least the same files, for the classifier to see what a search is handed."""
    texts = [word.text for word in listing.words]
    folders = listing.inner[0].words[2:] or [Word(".")]
    filters = [value for option, value in pairwise(texts) if option.lower() == "-filter"]
    tests = ["-name", filters[0]] if filters else []
    return Part([Word("find"), *folders, *map(Word, tests)], listing.cwd)

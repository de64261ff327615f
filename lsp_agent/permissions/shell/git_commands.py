"""Which uses of git only read."""

import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from lsp_agent.permissions.shell.usage import Reading, Usage, read, split
from lsp_agent.permissions.shell.words import Word

_HARMLESS_OPTIONS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--no-replace-objects")
_HARMLESS_SETTING = re.compile(r"color\.\w+=\w+|core\.quote[pP]ath=\w+|core\.pager=cat")
_VALUED_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_UNSAFE = "--output --ext-diff --help --show-signature --remerge-diff"
_HISTORY = Usage(
    texts="-S -G -L -n --grep --author --committer --since --until --after --before",
    files="-O",
    unsafe=_UNSAFE,
)
_NAMES = Usage("names", files="--exclude-from", unsafe=_UNSAFE, switches="--exclude")
_READERS = {
    **dict.fromkeys(("log", "show", "diff", "whatchanged", "rev-list", "range-diff"), _HISTORY),
    **dict.fromkeys(("diff-tree", "diff-index", "diff-files", "shortlog"), replace(_HISTORY, texts="")),
    **dict.fromkeys(("status", "ls-tree", "rev-parse", "describe", "merge-base", "name-rev", "cherry"), _NAMES),
    **dict.fromkeys(("show-ref", "for-each-ref", "count-objects", "check-ignore", "check-attr"), _NAMES),
    **dict.fromkeys(("show-branch", "version"), _NAMES),
    **dict.fromkeys(("blame", "annotate"), Usage(texts="-L", files="-S --contents --ignore-revs-file", unsafe=_UNSAFE)),
    "ls-files": replace(_NAMES, files="-X --exclude-from"),
    "cat-file": Usage(unsafe=_UNSAFE),
    "grep": Usage(
        texts="-e -A -B -C -m",
        files="-f",
        unsafe=f"{_UNSAFE} -O --open-files-in-pager",
        script="-e -f",
        recurses="",
    ),
    "symbolic-ref": Usage("text", unsafe=f"{_UNSAFE} -d -m --delete", most=1),
}
# For the commands that also write: a pattern for the arguments with which they do not.
_LISTINGS = {
    "clean": r"(?:-[dxX]*n[dxX]*|--dry-run)(?: -[dxX]+)*",
    "stash": r"(?:list|show)(?: .*)?",
    "reflog": r"|(?:show|HEAD|-\S+)(?: (?!expire|delete|drop|write)\S+)*",
    "remote": r"(?:-v|--verbose)?|get-url(?: --push| --all)* \w\S*",
    "worktree": r"list(?: --porcelain| -v| -z)*",
    "submodule": r"status(?: --recursive| --cached)*",
    "notes": r"(?:list|show)(?: .*)?",
    "config": r"(?:--(?:local|global|show-origin|bool) )*(?:(?:--get|--get-all|get) )?"
    r"(?:user|core|init|branch|remote|pull|push|commit)\.[\w./-]+",
}
_FILTERS = "--list -l --contains --no-contains --merged --no-merged --points-at"
_REF_OPTIONS = f"{_FILTERS} --sort --format --color --no-color --column --no-column -i --ignore-case"
_REF_LISTERS = {
    "branch": f"{_REF_OPTIONS} -a -r -v --all --remotes --verbose --show-current --abbrev --no-abbrev",
    "tag": f"{_REF_OPTIONS} -n {' '.join(f'-{digit}' for digit in range(10))}",
}


def subcommand(words: Sequence[Word]) -> tuple[list[str], list[Word]]:
    """Returns git's own options, and the words from the subcommand on."""
    index = 0
    while index < len(words) and words[index].text.startswith("-"):
        index += 2 if words[index].text in _VALUED_OPTIONS else 1
    return [word.text for word in words[:index]], list(words[index:])


def read_git(words: Sequence[Word]) -> Reading:
    """Works out what `git` touches, given its arguments."""
    (options, rest), folder = subcommand(words), "."
    own = iter(options)
    for option in own:
        if option == "-C":
            folder = os.path.join(folder, next(own, ""))
        elif option == "-c" and _HARMLESS_SETTING.fullmatch(next(own, "")):
            continue
        elif option not in _HARMLESS_OPTIONS:
            return Reading(f"`git {option}` can do more than read")
    name, arguments = rest[0].text if rest else "version", rest[1:]
    if name in _READERS:
        reading = read(f"git {name}", arguments, _READERS[name])
    elif _only_lists(name, arguments):
        reading = read(f"git {name}", arguments, replace(_HISTORY, operands="text"))
    else:
        also_lists = name in _LISTINGS or name in _REF_LISTERS
        why = "is not known to be read-only with these arguments" if also_lists else "can change the repository"
        return Reading(f"`git {name}` {why}", names=[Word(folder)])
    # As in `git show HEAD:.env` and `git log -L 1,5:.env`.
    inside = [*reading.contents, *split(arguments, _HISTORY).values("-L")]
    stored = [Word(word.text.rpartition(":")[2].lstrip("/")) for word in inside if ":" in word.text]
    reading.contents[:0] = stored  # first, so that a question names the file without its revision
    reading.from_the_top = [word for word in stored if not word.text.startswith(("./", "../"))]
    if name == "diff":  # outside a repository, or with --no-index, it compares any two folders
        reading.searched = list(reading.contents)
    for paths in (reading.contents, reading.names, reading.searched):
        paths[:] = [Word(os.path.join(folder, word.text)) for word in paths]
    reading.names.append(Word(folder))
    reading.git_folder = folder
    return reading


def _only_lists(name: str, words: Sequence[Word]) -> bool:
    if name in _REF_LISTERS:
        arguments = split(words, Usage(texts="--sort --format"))
        given = {option for option, _ in arguments.options}
        return given <= set(_REF_LISTERS[name].split()) and bool(
            not arguments.operands or given & set(_FILTERS.split())
        )
    return name in _LISTINGS and bool(re.fullmatch(_LISTINGS[name], " ".join(word.text or "''" for word in words)))

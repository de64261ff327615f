"""Orders a folder's files by how many others use them, ahead of the requests that carry the result."""

import re
from collections import Counter, defaultdict

from lsp_agent.index.parsing.definitions import Definition
from lsp_agent.index.stored.pace import Pace
from lsp_agent.index.stored.store import IndexStore

_MOST_NAMES, _MOST_DEFINERS, _BATCH = 8, 10, 200
_PERIPHERAL = re.compile(r"(?:^|[/_.])(?:tests?|spec|vendor|third_party|examples?|fixtures|testdata|min)[/_.]")
_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib")


def is_peripheral(name: str) -> bool:
    """Tells whether a file is a test, an example or vendored. Those come last wherever there is a choice."""
    return _PERIPHERAL.search(name) is not None


def rank(store: IndexStore, pace: Pace) -> None:
    """Stores the files in order of how many others use them.

    A file uses a definition if it has its name, and is either beside it or has its module's name too.
    """
    if store.is_ranked():
        return
    defined: defaultdict[str, dict[bytes, Definition]] = defaultdict(dict)
    definers: defaultdict[bytes, list[str]] = defaultdict(list)
    pace.wait_in_thread()
    for file, _, each in store.exported():
        if _is_offered(each) and (word := each.name.encode()) not in defined[file]:
            defined[file][word] = each
            definers[word].append(file)
    distinct = {word for word, files in definers.items() if len(files) <= _MOST_DEFINERS}
    modules = {file: _module_words(file) for file in defined}
    uses: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
    users: Counter[str] = Counter()
    names = sorted(store.stamps())
    for start in range(0, len(names), _BATCH):
        pace.wait_in_thread()
        for user, text in store.words(names[start : start + _BATCH]):
            words, folder, used = set(text.split()), user.rpartition("/")[0], set()
            for word in (words & distinct) - defined[user].keys():
                for file in definers[word]:
                    beside = not file.endswith(".py") and file.rpartition("/")[0] == folder
                    if beside or modules[file] <= words:
                        uses[file][word] += 1
                        used.add(file)
            users.update(used)

    def outline(file: str) -> str:
        best = sorted(defined[file], key=lambda word: -uses[file][word])[:_MOST_NAMES]
        return ", ".join(_label(defined[file][word]) for word in best)

    order = sorted(filter(defined.get, defined), key=lambda file: (is_peripheral(file), -users[file], file))
    store.set_ranking([(file, b"".join(sorted(modules[file])).decode().lower(), outline(file)) for file in order])


def _is_offered(each: Definition) -> bool:
    is_guard = each.signature == f"#define {each.name}"
    return not (each.kind == "namespace" or each.name[0] == "_" or is_guard or (each.kind == "type" and each.container))


def _label(definition: Definition) -> str:
    return f"{definition.name}()" if definition.kind == "function" else definition.name


def _module_words(file: str) -> set[bytes]:
    """The words that an import of `file` has."""
    *folders, stem = file.rpartition(".")[0].split("/")
    by_folder = folders and (stem in _STANDS_FOR_FOLDER or file.endswith(".go"))
    name = folders[-1] if by_folder else stem
    return {word.encode("utf-8", "replace") for word in re.findall(r"\w+", name) if word != "src"}

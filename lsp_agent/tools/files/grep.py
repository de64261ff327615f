"""The Grep tool."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from lsp_agent.agent.calls.tool import SEARCH_LIMIT, Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.permissions.restricted import restricted_paths, skipped_note
from lsp_agent.text.lines import to_lf
from lsp_agent.text.search import excerpt, matching_rows
from lsp_agent.tools.common import regular_expression
from lsp_agent.tools.files.glob import matcher, names_hidden
from lsp_agent.workspace.disk.files import has_foreign_bytes
from lsp_agent.workspace.listing import list_files, note_on_skipped
from lsp_agent.workspace.view import View

if TYPE_CHECKING:
    from regex import Pattern

Count = Annotated[int, msgspec.Meta(ge=0)]
_MOST_LINES = 20_000
_BETWEEN_GLOBS = re.compile(r"(?:,\s*|\s+(?=[*!]))(?![^{]*\})")
_NAMES_NON_ASCII = re.compile(r"[^\0-\x7f]|\\[xuUN]")
_HAS_WILDCARD = re.compile(r"(?<!\\)\.|\[\^|\\[SWD]")
_NOT_UTF_8 = r"(?-u:(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0-\xFF](?:[^\x80-\xBF]|$)|[\xC0\xC1\xF5-\xFF])"
_MOST_NAMED = 10
# A language's names and extensions; any one stands for them all.
_TYPES = (
    *("python,py,pyi", "javascript,js,jsx,mjs,cjs", "typescript,ts,tsx,mts,cts", "rust,rs", "golang,go", "c,h"),
    *("c++,cpp,cc,cxx,hpp,hh,h", "csharp,cs", "kotlin,kt,kts", "ruby,rb", "shell,sh,bash,zsh"),
    *("markdown,md", "yaml,yml", "html,htm"),
)


class Arguments(msgspec.Struct, rename={"ignore_case": "-i", "before": "-B", "after": "-A", "around": "-C"}):
    pattern: str
    path: Annotated[str, msgspec.Meta(description="File or folder; default the workspace")] = "."
    glob: Annotated[str, msgspec.Meta(description="Such as *.{ts,tsx} or !tests/**")] = ""
    type: Annotated[str, msgspec.Meta(description="A file extension, such as py")] = ""
    output_mode: Literal["content", "files_with_matches", "count"] = "content"
    ignore_case: bool = False
    before: Count = 0
    after: Count = 0
    around: Count = 0
    context: Count = 0
    multiline: bool = False
    hidden: bool = False
    head_limit: Count = 0


@tool("Grep", effects=lambda args: Effects(args.pattern, reads=[args.path]), limit=SEARCH_LIMIT)
async def grep(args: Arguments, context: Context) -> str:
    """Searches files for a regular expression, and returns path:line:text. Ignored, hidden and secret files are
    left out."""
    view = context.view
    pattern = regular_expression(args.pattern, ignore_case=args.ignore_case, multiline=args.multiline)
    place = view.resolve(args.path)
    paths: Iterable[Path]
    if place.is_file() or place in view.overlay():
        view.read(place)  # to say why, if it cannot be read
        paths, hidden = [place], None  # the gate has decided on this file
    else:
        hidden = args.hidden or names_hidden(args.glob)
        search = _for_ripgrep(args)
        names = await list_files(view, place, hidden=hidden, containing=search)
        if not names and not place.is_dir():
            raise Refusal(f"{args.path} does not exist.")
        names = await asyncio.to_thread(_filtered, names, args, view.workspace.name(place))
        paths = filterfalse(context.withholds, (place / name for name in names))  # lazily, in the thread below
    most = min(args.head_limit or _MOST_LINES, _MOST_LINES)
    foreign: list[str] = []
    lines = await asyncio.to_thread(lambda: list(islice(_search(view, paths, pattern, args, foreign), most + 1)))
    if len(lines) > most:
        lines[most] = context.note_omission(f"[Stopped after {most} lines. Narrow the search to see the rest.]")
    found = "\n".join(lines) or "No matches."
    if not lines and hidden is not None:
        found += await note_on_skipped(view, place, hidden, context.withholds)
        restricted = await asyncio.to_thread(restricted_paths, context.gate.policy, place)
        found = f"{found}\n{skipped_note(context.gate.policy, filter(context.withholds, restricted))}".rstrip()
    if foreign and _NAMES_NON_ASCII.search(args.pattern):
        names = foreign if len(foreign) <= _MOST_NAMED else [*foreign[:_MOST_NAMED], "…"]
        note = f"[Only `.` matches a letter outside ASCII in these files, which are not UTF-8: {', '.join(names)}]"
        found += "\n" + context.note_omission(note)
    return found


def _for_ripgrep(args: Arguments) -> list[str]:
    search = ["--crlf", "-e", args.pattern]
    if args.ignore_case:
        search.append("-i")
    if args.multiline:
        search += ["-U", "--multiline-dotall"]
    if _NAMES_NON_ASCII.search(args.pattern):
        search += ["-e", _NOT_UTF_8]  # the result names the files in which it cannot match
    elif _HAS_WILDCARD.search(args.pattern):
        search += ["-e", f"(?-u){args.pattern}"]  # only so does its wildcard match a byte that is not UTF-8
    return search


def _filtered(names: list[str], args: Arguments, folder: str) -> list[str]:
    def matching(patterns: list[str]) -> set[str]:
        tests = [matcher(pattern) for pattern in patterns]
        return {n for n in names for test in tests if test(n) or test(f"{folder}/{n}".removeprefix("./"))}

    globs = list(filter(None, _BETWEEN_GLOBS.split(args.glob)))
    excluded = [glob[1:].rstrip("/") for glob in globs if glob.startswith("!")]
    kept = set(names) - matching([*excluded, *(f"{glob}/**" if "/" in glob else f"**/{glob}/**" for glob in excluded)])
    if wanted := [glob for glob in globs if not glob.startswith("!")]:
        kept &= matching(wanted)
    if kind := args.type.lstrip("*."):
        extensions = next((group for each in _TYPES if kind.lower() in (group := each.split(","))), [kind])
        kept &= matching([f"*.{{{','.join(extensions)},{kind}}}"])
    return sorted(kept)


def _search(
    view: View, paths: Iterable[Path], pattern: "Pattern[str]", args: Arguments, foreign: list[str]
) -> Iterator[str]:
    """Adds to `foreign` the files that are not UTF-8."""
    around = args.around or args.context
    for path in paths:
        try:
            text = to_lf(view.read(path))
        except (Refusal, OSError):  # binary, too large, or gone
            continue
        if has_foreign_bytes(text):
            foreign.append(view.workspace.name(path))
        try:
            rows = matching_rows(pattern, text, multiline=args.multiline)
        except TimeoutError:
            raise Refusal(f"The pattern takes too long on {view.workspace.name(path)}. Simplify it.") from None
        if rows and args.output_mode == "content":
            yield from excerpt(view.workspace.name(path), text, rows, args.before or around, args.after or around)
        elif rows:
            yield view.workspace.name(path) + (f":{len(rows)}" if args.output_mode == "count" else "")

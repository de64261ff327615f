"""Guards a file against the usual mistakes in text that a model wrote. Every tool that takes such text calls it."""

from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.regions import without_shared_lines
from lsp_agent.text.edits.fences import is_fence
from lsp_agent.text.edits.line_numbers import added_line_number, has_numbered_line
from lsp_agent.text.lines import clipped, to_lf
from lsp_agent.workspace.disk.encodings import require_encoding_kept

PROSE = (".md", ".mdx", ".markdown", ".rmd", ".qmd", ".txt", ".rst")
_TABLES = ("", ".tsv", ".tab", ".csv", ".txt", ".dat", ".data", ".out", ".conll", ".conllu")
_EDIT_STARTS = ("--- a/", "diff --git ", "@@ -", "*** Begin Patch", "<<<<<<< SEARCH")


def vetted(path: Path, old: str, new: str) -> str:
    """Returns the text to store for a model's change of `old` to `new`, or raises `Refusal` for a slip."""
    from lsp_agent.text.edits.makefiles import is_makefile, with_recipe_tabs  # its patterns would slow every start

    require_encoding_kept(path, old, new)
    require_whole_text(path.suffix.lower(), to_lf(old), to_lf(new))
    return with_recipe_tabs(old, new) if is_makefile(path.name) else new


def require_whole_text(suffix: str, old: str, new: str) -> None:
    """Raises `Refusal` if `new` leaves out text that it means to keep, or holds what was only shown around it."""
    from lsp_agent.text.edits.placeholders import added_placeholder  # its patterns would slow every start

    _, removed, added = without_shared_lines(old, new)
    if line := added_placeholder(removed, added, is_prose=suffix in PROSE):
        raise Refusal(
            f"`{line}` stands in place of text that this would delete. Write that text out in full, or change only "
            "the lines that differ. If you do mean to delete it, add that line in an edit of its own afterwards."
        )
    if has_numbered_line(added) and (line := added_line_number(old, new, may_be_table=suffix in _TABLES)):
        raise Refusal(
            f"`{clipped(line, 80)}` starts with a line number, as Read shows it. Send the text without the numbers."
        )
    if _has_escaped_breaks(removed, added):
        raise Refusal("The text has `\\n` where its lines should end, so they would become one. Send real line breaks.")
    if old and new.startswith(_EDIT_STARTS) and not old.startswith(_EDIT_STARTS) and suffix not in (".diff", ".patch"):
        raise Refusal("The text is a patch, which would replace the file's own text. Use Edit or ApplyPatch.")
    may_be_fenced = suffix in PROSE and not new.startswith(("```markdown\n", "```md\n"))
    if not may_be_fenced and _is_wrapped(new) and not _is_wrapped(old):
        raise Refusal("The text is wrapped in a Markdown fence, which would become part of the file. Send it bare.")


def _has_escaped_breaks(removed: str, added: str) -> bool:
    """Whether the one added line is old lines with a literal `\\n` after each, as in text that was escaped twice."""
    if "\\n" not in added or "\n" in added.strip():
        return False
    pieces, known = added.rstrip("\n").split("\\n"), set(filter(str.strip, removed.split("\n")))
    shared = len(known.intersection(pieces))
    if not pieces[-1]:
        return shared > 0
    # A value such as `title=Hello` may well get a `\n` and more words, but not indented ones.
    return pieces[0] in known and (shared > 1 or pieces[1].startswith(("  ", "\\t")))


def _is_wrapped(text: str) -> bool:
    text = text.strip()
    return text.startswith("```") and text.endswith("```") and "\n" in text and is_fence(text.partition("\n")[0])

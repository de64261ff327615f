"""Tells the files that need no checker, such as prose and pictures, from those that do."""

import re
from pathlib import PurePath

from lsp_agent.workspace.draft import FileDraft

_PROSE = {".md", ".markdown", ".rst", ".txt", ".adoc", ".asciidoc", ".org", ".textile", ".rdoc", ".pod", ".log"}
_MEDIA = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".bmp", ".svg", ".pdf", ".mp3", ".mp4", ".wav"}
_FONTS = {".woff", ".woff2", ".ttf", ".otf", ".eot"}
_PROSE_NAME = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|contributors|maintainers|change(s|log)|history|news|todo|version)"
    r"([-_]\w+)?",
    re.IGNORECASE,
)
# Lists of names or patterns, with no syntax that could be wrong.
_LIST_NAME = re.compile(
    r"\.\w*ignore|\.git(attributes|keep)|\.keep|\.mailmap|CODEOWNERS|py\.typed|yarn\.lock|go\.sum|\.editorconfig"
)
_DEPENDENCY_LIST = re.compile(r"(requirements|constraints)[\w-]*(/[\w-]+)?\.txt$|[-.]lock(\.json|\.yaml)?$|/go\.sum$")


def is_prose(path: PurePath) -> bool:
    """Whether a file is only for people to read or look at: a document, a picture, a licence."""
    if path.name == "CMakeLists.txt":
        return False
    return path.suffix.lower() in _PROSE | _MEDIA | _FONTS or bool(_PROSE_NAME.fullmatch(path.name))


def lists_dependencies(path: PurePath) -> bool:
    """Whether a file is a lock file or a list of requirements."""
    return bool(_DEPENDENCY_LIST.search(path.as_posix()))


def needs_no_checker(path: PurePath, file: FileDraft) -> bool:
    """Whether a change that no checker reads leaves a verdict `clean` all the same."""
    return is_prose(path) or bool(_LIST_NAME.fullmatch(path.name)) or _only_changes_a_version(file)


def _only_changes_a_version(file: FileDraft) -> bool:
    if file.base is None or file.text is None:
        return False
    for change in file.changes:
        old, new = ([re.sub(r"\d+", "0", line) for line in side] for side in (change.old, change.new))
        if old != new or not all("version" in line.lower() for line in new):
            return False
    return True

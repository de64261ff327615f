"""A change that reached the files in several slices, as when commands had to run on it, seen as one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

# The draft that takes one slice back, in the form in which it is stored.
Reversal = dict[str, FileDraft]


class _Settled(FileDraft, frozen=True):
    """Its base is an earlier text on purpose, so it does not follow the live one."""

    def over(self, live: str | None) -> FileDraft:
        return self


def texts_of(workspace: Workspace, paths: Iterable[Path]) -> dict[Path, str | None]:
    """Leaves out what is not a text file that we can read."""
    texts = {}
    for path in paths:
        with suppress(Refusal, OSError):
            texts[path] = workspace.read(path)
    return texts


def reversal_to(workspace: Workspace, before: Mapping[Path, str | None]) -> Reversal:
    now = texts_of(workspace, before).items()
    return {str(path): FileDraft.between(path, text, before[path]) for path, text in now if text != before[path]}


def rewinding(workspace: Workspace, reversals: Sequence[Reversal]) -> Draft:
    """The draft that takes all the slices back and keeps what was typed between them. It may hold conflicts."""
    draft: Draft = {}
    for name in {name for reversal in reversals for name in reversal}:
        path = Path(name)
        last, *earlier = (reversal[name] for reversal in reversed(reversals) if name in reversal)
        file = step = View(workspace, {path: last}).files().get(path) or FileDraft(workspace.read(path), ())
        for each in earlier:
            if not step.has_conflict:
                step = each.over(step.text)
        if earlier and step.has_conflict:
            file = replace(step, base=file.base, hunks=tuple(hunk for hunk in step.hunks if hunk.conflict))
        elif earlier:
            file = replace(FileDraft.between(path, file.base, step.text), form=step.form)
        if file.hunks:
            draft[path] = file
    return draft


def whole_change(view: View, reversals: Sequence[Reversal]) -> View:
    """The applied slices and the draft together, against the text as it would be without either."""
    if not reversals:
        return view
    draft = view.files()
    for path, back in rewinding(view.workspace, reversals).items():
        first = next(reversal[str(path)] for reversal in reversals if str(path) in reversal)
        base = first.text if back.has_conflict else back.text
        file = FileDraft.between(path, base, draft[path].text if path in draft else back.base)
        draft[path] = _Settled(file.base, file.hunks, file.deletes, first.form)
    return View(view.workspace, draft)

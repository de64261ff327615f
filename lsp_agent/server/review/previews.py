"""A proposal's whole diff as a real `.diff` file, which every editor can show and offer code actions in."""

from pathlib import Path

from lsp_agent import storage
from lsp_agent.service.findings import failures
from lsp_agent.service.service import Service
from lsp_agent.workspace.proposals import Proposal


class Previews:
    """Writes preview files, and remembers which hunk is on which of their rows."""

    def __init__(self) -> None:
        self._written: dict[Path, tuple[str, list[tuple[range, str]]]] = {}

    def write(self, service: Service, proposal: Proposal, verdict: str) -> tuple[Path, str]:
        """Writes a proposal's preview. Returns the file, and the diff in it."""
        notes = [f"{proposal.title} — {verdict}", *(failures(proposal.verdict) if proposal.verdict else ())]
        head = "".join(f"# {' '.join(note.split())}\n" for note in notes)
        sections = list(service.review.sections(proposal))
        places = []
        row = len(notes)
        for text, hunk in sections:
            rows = range(row, row := row + text.count("\n"))
            if hunk:
                places.append((rows, hunk.id))
        diff = "".join(text for text, _ in sections)
        # Named by its content: an editor that has an earlier preview open would not read the file again.
        path = service.workspace.state / "previews" / f"{proposal.id}-{storage.digest(head, diff)[:6]}.diff"
        storage.write_private(path, (head + diff).encode(errors="replace"))
        storage.keep_newest(path.parent)
        self._written = {other: known for other, known in self._written.items() if other.exists()}
        self._written[path] = proposal.id, places
        return path, diff

    def hunk_at(self, path: Path, row: int) -> tuple[str, str | None] | None:
        """Returns the ids of the proposal that `path` previews, and of the hunk on `row`."""
        if path not in self._written:
            return None
        proposal, places = self._written[path]
        return proposal, next((id for rows, id in places if row in rows), None)

    def close(self) -> None:
        """Deletes the preview files."""
        for path in self._written:
            path.unlink(missing_ok=True)

"""Every stored format opens as it was once written. A sample is never changed: a new version gets a new one."""

import json
import re
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

import lsp_agent
from lsp_agent import storage
from lsp_agent.agent.events import Result, ToolFinished
from lsp_agent.conversation.journal import journal_path, read_header
from lsp_agent.errors import AgentError
from lsp_agent.workspace import migration

SAMPLES = Path(__file__).with_name("samples")
ID = "270101-0123abcd"
# The module that reads each format, and what it reads it as.
FORMATS = {
    "proposal": ("workspace.proposals", lambda module: module.Proposal),
    "undo": ("workspace.review.undo_stack", lambda module: module.UndoRecord),
    "transaction": ("workspace.review.transaction", lambda module: module._Log),
    "trust": ("settings.trust", lambda _: dict[str, str]),
    "keys": ("models.stored_keys", lambda _: dict[str, str]),
    "rules": ("settings.saved_rules", lambda _: list[str]),
    "chat-history": ("cli.chat.history", lambda _: list[str]),
    "team": ("agent.team.team", lambda module: module._Stored),
    "schedule": ("tools.schedules.jobs", lambda module: module.ScheduledPrompt),
    "functions": ("tools.flow.functions", lambda module: dict[str, module.Function]),
    "peer": ("tools.teams.peers", lambda module: module.Peer),
    "letter": ("tools.teams.peers", lambda _: tuple[str, str]),
    "video-task": ("tools.media.video_tasks", lambda module: module.VideoTask),
    "script-state": ("tools.codemode.state", lambda _: str),
    "page": ("tools.pages.store", lambda module: module.Page),
    "pages-port": ("tools.pages.server", lambda _: int),
    "pages-forwarded": ("tools.pages.server", lambda _: str),
    "pages-export": ("tools.pages.export", lambda _: list[str]),
    "test-history": ("checks.backends.tests.history", lambda module: module.History),
    "guest-session": ("agent.guests.memory", lambda module: module.GuestSession),
    "mcp-tools": ("tools.mcp.listing", lambda module: list[module.Listed]),
}
MIGRATED = {"proposal-1": migration.upgrade_proposal, "undo-1": migration.upgrade_undo_record}
each_sample = pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.stem)


def reader_of(sample):
    name, kind = FORMATS[sample.stem.rpartition("-")[0]]
    module = import_module(f"lsp_agent.{name}")
    return kind(module), getattr(module, "_VERSION", 1)


def holds(read, stored):
    """A field may have been added since, but none lost."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def placed(project, sample, path, version=1):
    text = (SAMPLES / sample).read_text().replace('"/project', json.dumps(str(project.root))[:-1])
    storage.write_private(path, re.sub(r'(?<="version":) ?1', str(version), text, count=1).encode())
    return path


@each_sample
def test_a_sample_opens_with_nothing_lost(sample):
    read = msgspec.to_builtins(storage.load(sample, *reader_of(sample), MIGRATED.get(sample.stem)))
    stored = json.loads(sample.read_text())["value"]
    if sample.stem == "proposal-1":
        (stored["applied"],) = ({"files": files} for files in stored["applied"])
    if sample.stem == "undo-1":
        stored["reversal"] = {"files": stored.pop("reversals")[0], "new_folders": stored.pop("new_folders")}
    assert holds(read, stored)


@each_sample
def test_a_newer_version_is_refused_by_name(sample, tmp_path):
    kind, version = reader_of(sample)
    (newer := tmp_path / sample.name).write_bytes(storage.encode({"a new": "shape"}, version + 1))
    with pytest.raises(AgentError, match=f"{sample.name} has format version {version + 1}.*Upgrade"):
        storage.load(newer, kind, version)


def test_each_format_has_a_sample_of_its_version():
    package = Path(lsp_agent.__file__).parent
    readers = {path for path in package.rglob("*.py") if "storage.load(" in path.read_text()}
    assert readers == {package / f"{name.replace('.', '/')}.py" for name, _ in FORMATS.values()}
    assert all((SAMPLES / f"{name}-{reader_of(Path(f'{name}-1'))[1]}.json").exists() for name in FORMATS)


def test_a_stored_conversation_goes_on_with_its_draft(project):
    session = project.write({"a.py": "A = 2\n"}).session()
    placed(project, "journal-1.jsonl", journal_path(session.workspace.state, ID))
    placed(project, "proposal-1.json", session.home.review.proposals.path(ID))
    assert "A file  [1 turn; done" in project.cli("conversations").stdout
    assert "+B = c" in project.run(flags=["--resume", ID]).result["proposal"]["diff"]
    assert all(words in str(project.model.requests[0]) for words in ("The user wants a file a.", "Made it."))
    assert read_header(session.store.path(ID)).version == 2
    results = [event.text for event in project.service().conversations.transcript(ID) if isinstance(event, Result)]
    assert results == ["Allow Bash: touch a", "Made it.", "Done."]


def test_a_stored_conversation_is_drawn_from_its_events_without_what_was_rewound(project):
    placed(project, "journal-2.jsonl", journal_path(project.session().workspace.state, ID), version=2)
    started, *events, result = project.service().conversations.transcript(ID)
    assert (started.prompt, result.text, result.proposal.applied) == ("Count up.", "Counted.", True)
    edited, ran = (event for event in events if isinstance(event, ToolFinished))
    assert "-0\n+1" in edited.diff and ran.exit_status == 3


def test_a_task_that_was_stored_in_slices_is_shown_accepted_and_undone_as_one(project):
    """The released version stored these after two rounds of edits and commands, with one more edit pending."""
    session = project.write({"a": "1 twice\n2\n3 typed\n", "d/new": "new again\n", "b": "b\n"}).session()
    placed(project, "sliced-task-1/proposal.json", session.workspace.state / f"proposals/{ID}.json")
    placed(project, "sliced-task-1/undo.json", session.workspace.state / "undo/1.json")
    diff = project.cli("proposals", ID).stdout
    assert all(lines in diff for lines in ("-1\n+1 twice\n 2\n 3 typed", "+new again", "-gone", "-b\n+B"))
    assert [project.cli(command).returncode for command in ("accept", "undo", "undo")] == [0, 0, 1]
    assert project.tree() == {"a": b"1\n2\n3 typed\n", "b": b"b\n", "gone": "gone\n".encode("utf-16")}
    assert not (project.root / "d").exists()


@pytest.mark.parametrize("sample", ["undo-1.json", "undo-2.json"])
def test_a_stored_accept_is_undone(project, sample):
    placed(project, sample, project.write({"a.py": "A = 2\n"}).session().workspace.state / "undo/1.json")
    assert (project.cli("undo").returncode, project.read("a.py")) == (0, "A = 1\n")


def test_a_newer_journal_is_refused_by_name_and_left_as_it_is(project):
    path = placed(project, "journal-1.jsonl", journal_path(project.session().workspace.state, ID), version=99)
    before, done = path.read_bytes(), project.cli("run", "--resume", ID, "Go on.")
    assert done.returncode == 1 and f"{ID}.jsonl has format version 99" in done.stderr
    assert (path.read_bytes(), project.model.requests) == (before, [])

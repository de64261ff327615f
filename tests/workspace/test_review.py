import asyncio
import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_agent.errors import AgentError
from lsp_agent.workspace.diffs import git_patch
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import edit, patch
from tests.support.texts import numbered_lines, pairs

ROWS = numbered_lines()
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


def propose(project, changes, id="p"):
    """Stores a proposal that gives each file its new text, or deletes it. Returns the review and the hunks' ids."""
    stage = Stage(Workspace(project.root), {})
    for name, text in changes.items():
        stage.delete(project.root / name) if text is None else stage.write(project.root / name, text)
    review = Review(stage.workspace)
    review.proposals.save(Proposal.of(id, "title", stage.draft, Verdict()))
    return review, [hunk.id for file in stage.files().values() for hunk in file.hunks]


@settings(max_examples=60)
@given(st.lists(st.tuples(pairs, ENCODINGS), min_size=3, max_size=3))
def test_edits_then_undo_restore_the_bytes(project, files):
    (old, new), encoding = files[0]
    (gone, _), gone_encoding = files[1]
    added = files[2][0][1]
    project.write({"edited": old.encode(encoding), "gone": gone.encode(gone_encoding)})
    before = project.tree()
    review, _ = propose(project, {"edited": new, "gone": None, "d/e/added": added})
    asyncio.run(review.accept(None))
    assert project.tree() == {"edited": new.encode(encoding), "d/e/added": added.encode()}
    asyncio.run(review.undo())
    assert project.tree() == before
    assert not (project.root / "d").exists()


@settings(max_examples=40)
@given(pairs, ENCODINGS)
def test_git_applies_our_patch_to_the_byte(project, pair, encoding):
    project.write({'in "quotes" é': pair[0].encode(encoding), "gone": pair[0]})
    (project.root / "new").unlink(missing_ok=True)
    review, _ = propose(project, {'in "quotes" é': pair[1], "gone": None, "new": pair[1]})
    files = review.proposals.choose("p").view(review.workspace).files()
    (project.home / "patch").write_bytes(git_patch(review.workspace, files))
    project.git("apply", "--whitespace=nowarn", str(project.home / "patch"))
    assert project.tree() == {'in "quotes" é': pair[1].encode(encoding), "new": pair[1].encode()}


spaced_edits = st.dictionaries(st.sampled_from(range(0, 40, 9)), st.lists(st.sampled_from(["x\n", "y\n"]), max_size=3))


@given(spaced_edits, st.data())
def test_any_subset_of_hunks_applies_and_the_rest_still_does(edits, data):
    def with_rows(rows):
        return "".join("".join(edits[n]) if n in rows else line for n, line in enumerate(ROWS.splitlines(True)))

    file = FileDraft.between("f", ROWS, with_rows(edits))
    assert [hunk.start for hunk in file.hunks] == sorted(edits)
    chosen = [hunk for hunk in file.hunks if data.draw(st.booleans())]
    rest = file.after({hunk.id for hunk in chosen})
    assert rest.base == with_rows({hunk.start for hunk in chosen})
    assert rest.text == file.text
    assert [hunk.id for hunk in rest.hunks] == [hunk.id for hunk in file.hunks if hunk not in chosen]


@given(pairs, st.data())
def test_any_subset_of_any_draft_is_reversible(pair, data):
    file = FileDraft.between("f", *pair)
    ids = {hunk.id for hunk in file.hunks if data.draw(st.booleans())}
    assert file.only(ids).reversed().text == pair[0]
    assert file.after(ids).text == pair[1]


@given(st.integers(0, 39), st.integers(0, 39), st.sampled_from(["", "mine\n", "mine\nmore\n"]))
def test_typing_is_never_lost(agents_row, my_row, typed):
    agents, mine = f"row {agents_row:02}\n", f"row {my_row:02}\n"
    moved = FileDraft.between("f", ROWS, ROWS.replace(agents, "agent\n")).over(ROWS.replace(mine, typed))
    assert moved.text == ROWS.replace(mine, typed).replace(agents, "agent\n")
    assert [hunk.conflict for hunk in moved.hunks] == [agents_row == my_row]


@pytest.mark.parametrize(
    ("base", "draft", "live"), [("a\n", "a\nb\n", "a"), ("a\nb\n", "a\nB", "a\nb\nc\n"), ("a\n", "a\nb\n", "a\nc\n")]
)
def test_lines_are_never_run_together_or_put_in_a_guessed_order(base, draft, live):
    assert FileDraft.between("f", base, draft).over(live).text == live


def test_hunks_follow_an_editor_that_normalised_the_endings():
    assert (
        FileDraft.between("f", "a\nb\r\nc\n", "a\nB\r\nc\nd\n").over("a\r\nb\r\nc\r\n").text == "a\r\nB\r\nc\r\nd\r\n"
    )


def test_hunks_are_accepted_one_by_one_in_any_order(project):
    new = ROWS.replace("row 01\n", "").replace("row 15", "a\nb").replace("row 30", "c")
    for order in itertools.permutations(range(3)):
        review, ids = propose(project.write({"f": ROWS}), {"f": new})
        for index in order:
            asyncio.run(review.accept(None, [ids[index]]))
        assert (project.read("f"), review.proposals.pending()) == (new, [])


def test_a_conflict_applies_nothing_until_it_is_rejected(project):
    review, ids = propose(project.write({"a": "1\n", "b": "2\n"}), {"a": "one\n", "b": "two\n"})
    project.write({"b": "mine\n"})
    with pytest.raises(AgentError, match="b:1 was changed"):
        asyncio.run(review.accept(None))
    assert project.tree() == {"a": b"1\n", "b": b"mine\n"}
    asyncio.run(review.reject(None, ids[1:]))
    asyncio.run(review.accept(None))
    assert project.tree() == {"a": b"one\n", "b": b"mine\n"}


@pytest.mark.parametrize("cause", ["gone", "read-only", "symlink"])
def test_a_file_that_changed_its_nature_stops_the_whole_accept(project, cause):
    review, _ = propose(project.write({"a": "1\n", "b": "2\n"}), {"a": "one\n", "b": "two\n"})
    b = project.root / "b"
    b.chmod(0o444) if cause == "read-only" else b.rename(project.home / "b")
    if cause == "symlink":
        b.symlink_to(project.home / "b")
    with pytest.raises(AgentError, match=cause):
        asyncio.run(review.accept(None))
    assert project.read("a") == "1\n"
    assert len(review.proposals.pending()) == 1


def test_undo_refuses_to_delete_a_new_file_that_the_user_has_added_to(project):
    review, _ = propose(project, {"n": "agent\n"})
    asyncio.run(review.accept(None))
    project.write({"n": "agent\nmine\n"})
    with pytest.raises(AgentError, match="conflicts"):
        asyncio.run(review.undo())
    assert project.read("n") == "agent\nmine\n"


def test_another_proposals_accepted_hunks_are_just_typing(project):
    project.write({"f": ROWS})
    review, _ = propose(project, {"f": ROWS.replace("row 03", "one\nmore")}, "first")
    propose(project, {"f": ROWS.replace("row 05", "two")}, "second")
    for id in ("first", "second"):
        asyncio.run(review.accept(id))
    assert project.read("f") == ROWS.replace("row 03", "one\nmore").replace("row 05", "two")
    asyncio.run(review.undo())
    assert project.read("f") == ROWS.replace("row 03", "one\nmore")


def test_a_newer_format_is_refused_by_name(project):
    review, _ = propose(project, {"n": "x\n"})
    stored = review.proposals.path("p")
    stored.write_text(stored.read_text().replace('"version": 2', '"version": 99'))
    with pytest.raises(AgentError, match="format version 99"):
        review.proposals.pending()


def test_a_chain_of_moves_goes_together_and_undo_restores_each_form(project):
    project.write({"m": "M\n".encode("utf-16"), "z": "Z\n"})
    (project.root / "m").chmod(0o755)
    before = project.tree()
    moves = patch("*** Update File: m\n*** Move to: a\n*** Update File: z\n*** Move to: m\n")
    project.cli("accept", "--hunk", project.act(moves, mode="default").proposal.hunks[-1].id)
    assert project.tree() == {"a": before["m"], "m": before["z"]}
    project.cli("undo")
    assert (project.tree(), (project.root / "m").stat().st_mode & 0o777) == (before, 0o755)


@pytest.mark.parametrize("now", ["mine\n", "2\n"])
def test_an_undo_that_cannot_be_done_says_so_and_can_be_passed_over(project, now):
    project.write({"a": "1\n", "b": "2\n"}).act(edit("a", "1", "one"))
    project.act(edit("b", "2", "two"))
    assert "--skip" in project.write({"b": now}).cli("undo").stderr
    assert [project.cli("undo", *flags).returncode for flags in (["--skip"], [])] == [0, 0]
    assert project.tree() == {"a": b"1\n", "b": now.encode()}


@pytest.mark.parametrize(
    ("base", "draft", "live"),
    [
        ("a\nb\n", "a\nnew\nb\n", "a\nnew\nb typed\n"),
        ("a\n\nb\n", "a\n\nnew\n\nb\n", "a\nnew\n\nb\n"),
        ("a\n", "a\nnew\n", "a typed\nmore\n"),
    ],
)
def test_added_lines_conflict_where_they_could_be_doubled_or_out_of_order(base, draft, live):
    assert [hunk.conflict for hunk in FileDraft.between(Path("f"), base, draft).over(live).hunks] == [True]

from tests.support.chat import talk
from tests.support.model import Turn, say, write


def test_an_unsaved_conversation_is_renamed_and_branched_and_stays_off_the_disk(project):
    results = talk(project, "albatross", "/rename Birds", "/branch", "again", script=[say("heron")], save=False)
    assert [result.status for result in results] == ["done"] * 4
    assert results[3].conversation != results[0].conversation and "heron" in str(project.model.requests[-1])
    assert not [path for path in project.home.rglob("*") if path.is_file() and b"albatross" in path.read_bytes()]


def test_compacting_leaves_the_draft_of_a_failed_turn_pending(project):
    script = [write("half", "x"), Turn("no credit", status=402), say("A summary.")]
    failed, compacted = talk(project, "Go.", "/compact", script=script, mode="accept-edits")
    assert (failed.status, compacted.status, compacted.proposal.applied) == ("failed", "done", False)
    assert project.tree() == {}

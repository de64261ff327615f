from lsp_agent.agent.task import Task
from tests.support.model import Turn, call, edit, say, write

SHOP = {"price.py": "def tax(cents: int) -> int:\n    return cents\n", "cart.py": "from price import tax\n\ntax(1)\n"}
BREAK = edit("price.py", "cents: int", "cents: int, rate: int")


def test_a_model_that_repeats_itself_is_stopped(project):
    result = project.write({"f": "x\n"}).act(*[call("Read", file_path="f")] * 50)
    assert (result.status, len(project.model.requests)) == ("failed", 11)
    assert "repeating Read" in result.text


def test_so_is_one_that_goes_round_in_a_circle(project):
    result = project.write({"f": "a\n"}).act(*[edit("f", "a", "b"), edit("f", "b", "a")] * 25)
    assert (result.status, len(project.model.requests)) == ("failed", 12)


def test_the_same_call_between_edits_is_progress(project):
    turns = [turn for n in range(30) for turn in (call("Glob", pattern="*"), edit("f", f"<{n}>", f"<{n + 1}>"))]
    assert project.write({"f": "<0>\n"}).act(*turns).status == "done"
    assert len(project.model.connections) == 1


def test_the_step_limit_keeps_the_draft_pending(project):
    result = project.act(write("a", "1"), write("b", "2"), write("c", "3"), max_steps=2)
    assert (result.status, result.proposal.applied, len(result.proposal.hunks)) == ("failed", False, 2)
    assert project.tree() == {}


def test_a_call_cut_off_by_the_token_limit_is_not_run(project):
    cut = write("f", "half")
    cut.finish = "length"
    assert project.act(cut).proposal is None
    assert "not run" in project.model.results[0]


def test_new_errors_go_back_to_the_model(project):
    result = project.write(SHOP).act(BREAK, say("Done."), edit("cart.py", "(1)", "(1, 2)"))
    assert "cart.py:3" in project.model.told
    assert result.proposal.check.state == "clean"


def test_repairs_stop_when_the_draft_stays_the_same(project):
    result = project.write(SHOP).act(BREAK)
    assert (result.proposal.check.state, len(project.model.requests)) == ("problems", 3)


def test_there_are_at_most_three_repair_rounds(project):
    attempts = [turn for n in range(9) for turn in (write(f"{n}.txt", "x"), say("Now?"))]
    project.write(SHOP).act(BREAK, say("Done."), *attempts)
    assert project.model.told.count("adds these errors") == 3


def test_a_follow_up_refines_the_draft_and_a_new_conversation_starts_empty(project):
    first = project.write({"f": "a\n"}).act(edit("f", "a", "b"), Turn("key revoked", status=401))
    assert (first.status, project.read("f")) == ("failed", "a\n")
    assert project.result_of(call("Read", file_path="f")) == "1\ta"
    project.act(edit("f", "b", "c"), task=Task("More.", "More", first.conversation))
    assert project.read("f") == "c\n"


def test_a_cut_off_reply_loses_only_its_last_call(project, model):
    reply = write("a.txt", "whole\n") + write("b.txt", "the first ha")
    reply.finish = "length"
    project.act(reply, say("Done."))
    assert project.read("a.txt") == "whole\n" and "b.txt" not in project.tree()
    assert ["token limit" in result for result in model.results] == [False, True]

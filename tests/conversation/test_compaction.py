import json

import pytest

from lsp_agent.conversation.journal import journal_path
from tests.support.model import Turn, call, say, write
from tests.support.project import Listener

OVERFLOW = Turn("This model's maximum context length is 9000 tokens.", status=400)


def with_window(characters, turns, sizes):
    """A model that refuses a larger request, and summarises when it is asked to."""

    def answer(request):
        sizes.append(len(json.dumps(request["messages"])))
        if sizes[-1] > characters:
            return OVERFLOW
        return say("SUMMARY") if "tools" not in request else turns.pop(0) if turns else say("Finished.")

    return [answer] * 200


def reads(project, count, size):
    project.write({f"f{number}": f"file {number} " * (size // 8) for number in range(count)})
    return [call("Read", file_path=f"f{number}") for number in range(count)]


def test_old_results_are_trimmed_before_the_window_fills_and_the_journal_keeps_them(project):
    sizes = []
    result = project.act(*with_window(70_000, reads(project, 30, 8000), sizes), context_window=20_000)
    assert (result.text, len(sizes)) == ("Finished.", 31)
    assert len(project.model.results[0]) <= 300 < len(project.model.results[-1])
    assert journal_path(project.session().workspace.state, result.conversation).stat().st_size > 30 * 7000


@pytest.mark.parametrize(("count", "size"), [(12, 8000), (1, 90_000)])
def test_an_overflow_is_shrunk_and_tried_again(project, count, size):
    assert project.act(*with_window(30_000, reads(project, count, size), [])).text == "Finished."


def test_where_trimming_is_not_enough_it_summarises_and_keeps_the_prompt(project):
    turns = [write(f"f{number}", f"line {number}\n" * 800) for number in range(20)]
    result = project.act(*with_window(45_000, turns, []))
    assert (result.text, len(project.tree())) == ("Finished.", 20)
    assert "SUMMARY" in project.model.told and "Do it." in project.model.told


def test_what_can_never_fit_fails_in_one_line(project):
    result = project.act(*[OVERFLOW] * 30)
    assert result.status == "failed" and "does not fit" in result.text


def test_one_overflow_of_a_short_conversation_costs_one_request_and_no_more(project):
    first, *rest = reads(project, 4, 800)
    assert project.act(first, OVERFLOW, *rest, say("Finished.")).text == "Finished."
    assert [len(result) > 300 for result in project.model.results] == [False, True, True, True]


def test_a_window_that_the_tools_half_fill_is_not_compacted_at_every_step(project):
    listener = Listener()
    project.act(*with_window(99_000, reads(project, 12, 700), []), context_window=4096, frontend=listener)
    assert 1 <= sum("Compacted" in getattr(event, "text", "") for event in listener.events) <= 4


def test_an_empty_summary_does_not_erase_the_conversation(project):
    project.act(write("heron", "a\n" * 4000), write("stork", "b\n"), OVERFLOW, *[say("")] * 3)
    assert "heron" in project.model.told

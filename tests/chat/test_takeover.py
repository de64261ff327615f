"""A new conversation that changes the same lines as a pending proposal."""

import pytest

from tests.support.chat import talk
from tests.support.model import edit, patch, say, write
from tests.support.texts import numbered_lines

ROWS = numbered_lines()
FIRST = [edit("f", "row 02", "early") + edit("f", "row 30", "late") + write("g", "new\n"), say("Done.")]


def pending(project):
    return [each.title for each in project.service().review.pending()]


def test_it_takes_the_proposal_over_and_is_told_what_it_replaced(project):
    project.write({"f": ROWS})
    script = [*FIRST, edit("f", "row 02", "row 02!"), say("Done."), edit("f", "row 02!", "early!")]
    talk(project, "First", "/new", "Second", script=script)
    assert pending(project) == ["Second"]
    assert "f:\n```\n-row 02\n+early\n```" in project.model.told and "+late" not in project.model.told
    assert project.cli("accept").returncode == 0
    assert (project.read("f"), project.read("g")) == (
        ROWS.replace("row 02", "early!").replace("row 30", "late"),
        "new\n",
    )


def test_the_same_change_again_costs_no_request_and_rewind_gives_the_first_back(project):
    project.write({"f": ROWS})
    first, _, second, _ = talk(
        project, "First", "/new", "Second", "/rewind 1", script=[*FIRST, edit("f", "row 02", "early")]
    )
    assert second.proposal.diff == first.proposal.diff and len(project.model.requests) == 4
    assert pending(project) == ["First"]


def test_two_new_files_of_one_name_become_one(project):
    *_, second = talk(project, "First", "/new", "Second", script=[write("g", "a\n"), say("Done."), write("g", "b\n")])
    assert pending(project) == ["Second"] and "+b" in second.proposal.diff and "+a" in project.model.told


@pytest.mark.parametrize("second", [edit("f", "row 15", "middle"), patch("*** Delete File: f\n")])
def test_other_lines_and_a_deletion_are_a_proposal_of_their_own(project, second):
    talk(project.write({"f": ROWS}), "First", "/new", "Second", script=[*FIRST, second])
    assert pending(project) == ["Second", "First"]


def test_a_change_that_is_applied_unasked_takes_nothing_along(project):
    lines = ("First", "/new", "/mode accept-edits", "Second")
    talk(project.write({"f": ROWS}), *lines, script=[*FIRST, edit("f", "row 02", "mine")])
    assert project.read("f") == ROWS.replace("row 02", "mine") and pending(project) == ["First"]

"""The checks as a task and an editor meet them."""

from tests.support.model import edit
from tests.support.project import eventually


def test_a_models_draft_is_formatted_before_it_is_checked(project):
    project.write({"ruff.toml": "[format]\nquote-style = 'single'\n", "a.py": "A = 1\n"})
    proposal = project.act(edit("a.py", "1", '[ "one" ]'), mode="default").proposal
    assert "+A = ['one']" in proposal.diff and (proposal.check.state, proposal.check.advice) == ("clean", ())


def test_a_caller_that_arrives_on_disk_changes_the_verdict_in_the_editor(project, editor):
    project.write({"a.py": "RATE = 1\n"})
    e = editor().open("a.py")
    e.run(edit("a.py", "RATE", "TAX"))
    eventually(lambda: "No new errors" in str(e.marks("a.py")))
    project.write({"b.py": "from a import RATE\n"})
    eventually(lambda: "Adds 1 error" in str(e.marks("a.py")))


def test_fix_sends_nothing_of_a_file_that_may_not_be_read(project):
    project.write({"private/a.py": "print(hidden_name)\n"})
    done = project.cli("fix", "--json", "--deny", "Read(private/**)")
    assert project.model.requests == [] and "may not be read" in done.stdout and "hidden_name" not in done.stdout

"""`fix` on notebooks, and beside files that no checker reads."""

import pytest

from tests.checks.test_dependents import CALLER, TWO, notebook
from tests.support.model import say

CELLS = ("%matplotlib inline\nfrom lib import f", '!ls\nprint("é😀", f(1))', "x = 1\nf(x)")


def fixed(project, reply, *flags):
    def answer(request):
        return say(f"```python\n{reply(request['messages'][1]['content'])}\n```")

    project.model.script[:] = [answer] * 9
    return project.cli("fix", "--apply", "--json", *flags).result["text"]


def mended(prompt):
    return CELLS[1].replace("f(1)", "f(1, 2)") if CELLS[1] in prompt else "x = 1\nf(x, 2)"


def test_each_cell_is_shown_and_replaced_as_code(project):
    project.write({"lib.py": TWO, "n.ipynb": notebook(*CELLS)})
    assert fixed(project, mended) == "Fixed 2 of 2 errors."
    assert project.read("n.ipynb") == notebook(CELLS[0], mended(CELLS[1]), mended(""))
    assert len(project.model.requests) == 2


@pytest.mark.parametrize("reply", ["x = 1\n# f(x)", "x = 1\npass", "x = 1\n!f(x)"])
def test_silencing_a_cell_is_no_fix(project, reply):
    project.write({"lib.py": TWO, "n.ipynb": notebook(CELLS[0], CELLS[2])})
    assert fixed(project, lambda _: reply) == "Fixed 0 of 1 error."


def test_since_finds_what_a_branch_added_to_a_notebook(project):
    project.write({"lib.py": TWO, "n.ipynb": notebook(*CELLS[:2])})
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")
    project.write({"n.ipynb": notebook(*CELLS)})
    assert fixed(project, mended, "--since", "HEAD") == "Fixed 1 of 1 error."
    assert project.read("n.ipynb") == notebook(*CELLS[:2], mended(""))


def test_a_file_that_no_checker_reads_holds_up_no_fix_that_it_has_no_part_in(project):
    own = {"a/b/p/__init__.py": "", "a/b/p/m.py": CALLER, "t.py": "import p.m\n"}
    project.write({"lib.py": TWO, **own, "fast.pyx": "x = 1\n"})
    assert fixed(project, lambda _: CALLER.replace("(1)", "(1, 2)").strip(), "a") == "Fixed 1 of 1 error."

import json
import threading
from urllib.parse import unquote

import pytest

from tests.support.editor import apply_text_edits
from tests.support.model import edit, say
from tests.support.terminal import Terminal

BROKEN = (
    "class Cart:\n    def total(self, items: list[int]) -> int:\n        count = 0\n        return count + sum(itemz)\n"
)


def outcomes(done):
    return [row["outcome"] for event in done.events if event["type"] == "fixes" for row in event["errors"]]


def fix(project, *turns, paths=()):
    project.model.script[:] = turns
    return project.cli("fix", "--json", "--apply", *paths)


def test_a_fenced_block_fixes_a_method_in_one_request(project):
    block = (
        "Sure:\n```python\ndef total(self, items: list[int]) -> int:\n    count = 0\n    return count + sum(items)\n```"
    )
    done = fix(project.write({"a.py": BROKEN.replace("\n", "\r\n")}), say(block))
    assert (done.returncode, done.result["text"], len(project.model.requests)) == (0, "Fixed 1 of 1 error.", 1)
    assert project.read("a.py") == BROKEN.replace("itemz", "items").replace("\n", "\r\n")


NOT_FIXES = {
    "ignored": edit("a.py", "(itemz)", "(itemz)  # type: ignore"),
    "any": edit("a.py", "class Cart:", "from typing import Any\n\nitemz: Any = 0\n\n\nclass Cart:"),
    "another error": edit("a.py", "itemz", "itemy"),
    "no effect": edit("a.py", "count = 0", "count = 1"),
}


@pytest.mark.parametrize("turn", NOT_FIXES.values(), ids=NOT_FIXES)
def test_what_is_not_a_fix_is_not_applied(project, turn):
    done = fix(project.write({"a.py": BROKEN}), turn)
    assert (done.result["proposal"], project.read("a.py")) == (None, BROKEN)
    assert outcomes(done)[0].startswith("left: ")


def test_deleting_the_code_is_not_a_fix(project):
    assert fix(project.write({"a.py": "a = 1\nprint(b)\n"}), edit("a.py", "print(b)\n", "")).result["proposal"] is None


def test_good_fixes_are_kept_beside_bad_ones_and_only_named_paths_are_fixed(project):
    project.write({"s/a.py": "print(a)\n", "s/b.py": "print(b)\n", "other.py": "print(c)\n"})

    def answer(request):
        return say("```\nprint(1)\n```" if "s/a.py" in request["messages"][1]["content"] else "No idea.")

    assert fix(project, *[answer] * 9, paths=["s"]).result["text"] == "Fixed 1 of 2 errors."
    assert project.tree() == {"s/a.py": b"print(1)\n", "s/b.py": b"print(b)\n", "other.py": b"print(c)\n"}


def test_a_sound_project_needs_no_model(project):
    del project.env["LSP_AGENT_MODEL"]
    done = fix(project.write({"a.py": "x = 1\n"}))
    assert (done.returncode, done.result["proposal"]) == (0, None)


ONE = say("```\nprint(1)\n```")


def broken_files(project, count):
    return project.write({f"m{number}.py": "print(nothing)\n" for number in range(count)})


def test_the_servers_own_fixes_come_first_and_need_no_model(project):
    del project.env["LSP_AGENT_MODEL"]
    done = fix(project.write({"a.py": "def f(a: str) -> bool:\n    return a is 'x'\n"}))
    assert (outcomes(done), project.model.requests) == (["fixed by ruff"], [])
    assert "a == 'x'" in project.read("a.py")


def test_groups_are_asked_about_several_at_a_time(project):
    together = threading.Barrier(3, timeout=30)
    done = fix(broken_files(project, 3), *[lambda _: (together.wait(), ONE)[1]] * 3)
    assert outcomes(done) == ["fixed by the model"] * 3


def test_above_fifty_errors_it_needs_a_limit(project):
    refused = fix(broken_files(project, 51))
    assert (refused.returncode, project.model.requests) == (2, []) and "--limit" in refused.stderr
    assert fix(project, ONE, ONE, paths=["--limit", "2"]).result["text"] == "Fixed 2 of 51 errors."


def test_shards_share_out_the_files(project):
    broken_files(project, 6).model.script[:] = [ONE] * 6
    shares = [project.cli("fix", "--json", "--shard", f"{part}/2").result["proposal"]["hunks"] for part in (1, 2)]
    assert sorted(hunk["path"] for share in shares for hunk in share) == sorted(project.tree())
    assert project.cli("fix", "--shard", "3/2").returncode == 2


def test_since_takes_only_the_errors_that_the_branch_added(project):
    project.write({"old.py": "print(old)\n", "lib.py": "A = 1\n", "use.py": "from lib import A\n"})
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "first"], ["checkout", "-qb", "topic"]):
        project.git(*step)
    project.write({"old.py": "\n\nprint(old)\n", "lib.py": "B = 1\n"}).git("commit", "-qam", "second")
    done = fix(project.write({"new.py": "print(new)\n"}), paths=["--since", "main"])
    assert [row["path"] for event in done.events if event["type"] == "fixes" for row in event["errors"]] == [
        "new.py",
        "use.py",
    ]
    assert project.cli("fix", "--since=--output=x").returncode == 2


def test_sarif_holds_each_error_and_a_fix_that_gives_the_same_text(project):
    project.write({"a b.py": BROKEN, "z.py": "print(z)\n"})

    def answer(request):
        return edit("a b.py", "itemz", "items") if "itemz" in str(request) else say("No idea.")

    fix(project, *[answer] * 3, paths=["--sarif", "../out.sarif"])
    fixed, left = json.loads((project.root.parent / "out.sarif").read_text())["runs"][0]["results"]
    assert "fixes" not in left and left["locations"][0]["physicalLocation"]["region"] == {
        "startLine": 1,
        "startColumn": 7,
    }
    (change,) = fixed["fixes"][0]["artifactChanges"]
    edits = [
        {
            "range": {
                side: {"line": r[f"{side}Line"] - 1, "character": r[f"{side}Column"] - 1} for side in ("start", "end")
            },
            "newText": each["insertedContent"]["text"],
        }
        for each in change["replacements"]
        for r in [each["deletedRegion"]]
    ]
    assert apply_text_edits(BROKEN, edits, "utf-16") == project.read(unquote(change["artifactLocation"]["uri"]))


def test_a_terminal_gets_a_bar_and_a_table(project):
    broken_files(project, 2).model.script[:] = [ONE, slow := say("No idea.")]
    slow.gate = threading.Event()
    with Terminal(project, "fix") as terminal:
        terminal.expect("%")
        slow.gate.set()
        terminal.expect("Fixed 1 of 2 errors.")
        assert all(
            word in terminal.text for word in ("Outcome", "fixed by the model", "left: the model changed nothing")
        )


def test_the_servers_fixes_stand_where_the_rest_needs_a_model_that_is_not_there(project):
    del project.env["LSP_AGENT_MODEL"]
    done = fix(project.write({"a.py": "def f(a: str) -> bool:\n    return a is 'x'\n", "b.py": "print(b)\n"}))
    assert (done.returncode, outcomes(done)) == (0, ["fixed by ruff", "left: it needs a model"])
    assert "a == 'x'" in project.read("a.py")


def test_errors_on_neighbouring_lines_take_one_request(project):
    done = fix(project.write({"a.py": 'A: int = "1"\nB: int = "2"\n'}), say("```\nA: int = 1\nB: int = 2\n```"))
    assert (done.result["text"], len(project.model.requests)) == ("Fixed 2 of 2 errors.", 1)


def test_fixes_may_add_lines_at_one_place_and_one_may_cure_another_group(project):
    uses = "".join(f"\n\ndef f{n}():\n    return {name}\n" for n, name in enumerate(["heron", "stork", "heron"]))

    def define(request):
        name = "stork" if "`stork`" in request["messages"][1]["content"] else "heron"
        return edit("a.py", '"""Birds."""\n', f'"""Birds."""\n{name} = 1\n')

    done = fix(project.write({"a.py": '"""Birds."""\n' + uses}), *[define] * 3)
    assert outcomes(done) == ["fixed by the model", "fixed by the model", "fixed with another"]
    assert project.read("a.py") == '"""Birds."""\nheron = 1\nstork = 1\n' + uses


def test_since_does_not_blame_a_branch_for_the_errors_in_a_file_that_it_moved(project):
    project.write({"old.py": "print(old)\n" + "x = 1\n" * 9})
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "first"], ["mv", "old.py", "moved.py"]):
        project.git(*step)
    done = fix(project.write({"moved.py": project.read("moved.py") + "print(new)\n"}), paths=["--since", "main"])
    assert [row["line"] for event in done.events if event["type"] == "fixes" for row in event["errors"]] == [11]

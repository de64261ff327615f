"""Reviewing the agent's changes in VS Code's editors."""

import re

from playwright.sync_api import expect

from tests.support.model import bash, call, edit, say, write
from tests.support.texts import numbered_lines

RECEIPT = """from dataclasses import dataclass


@dataclass
class Item:
    name: str
    cents: int
    quantity: int


def total(items: list[Item]) -> int:
    return sum(it.cents * it.qty for it in items)


def average(items: list[Item]) -> float:
    size = len(items)
    return total(items) / size


def is_empty(items: list[Item]) -> bool:
    return not items


def heading(number: int) -> str:
    return "Order " + number
"""
ANSWER = """Both type errors are fixed:

- `total` read `qty`, but the field is `quantity`.
- `heading` added an `int` to a `str`.

`average` would also divide by zero, so an empty order now gives:

```python
average([])  # 0.0
```"""
ROWS = numbered_lines(20)


def test_prompt_approval_preview_typing_partial_accept_and_undo(code):
    code.open("receipt.py", RECEIPT)
    fixes = (
        edit("receipt.py", "it.qty", "it.quantity")
        + edit(
            "receipt.py", "    size = len(items)\n", "    if not items:\n        return 0.0\n    size = len(items)\n"
        )
        + edit("receipt.py", '" + number', '" + str(number)')
    )
    answer = say(ANSWER)
    answer.usage = (2840, 212)
    look = call("Read", file_path="receipt.py") + bash("mkdir -p build")
    code.chat("Fix the type errors, and handle an empty order.", look, fixes, answer)
    expect(code.panel.locator(".question pre")).to_have_text("mkdir -p build")
    expect(code.status).to_contain_text("needs an answer")
    code.click("More choices")
    code.sees(code.panel.get_by_role("button", name="Trust this workspace"))
    expect(code.panel.locator(".question")).not_to_contain_text(re.compile(r"`|Bash\("))
    code.screenshot("approval")
    code.click("Allow")
    expect(code.status).to_contain_text("3 hunks: Fixes 2 errors, adds none")
    expect(code.turn).to_contain_text("2.8K in")
    assert code.project.read("receipt.py") == RECEIPT
    code.until(code.new_rows, ["    if not items:", "        return 0.0"])
    code.until(code.new_words, [")", "quantity", "str("])
    code.screenshot("review")

    code.click("Review 1 file")
    expect(code.page.locator(".multiDiffEditor .line-insert").first).to_be_visible()
    code.screenshot("diff")
    code.command("View: Close Editor")

    code.go_to(1)
    code.page.keyboard.type("# mine\n")
    typed = "# mine\n" + RECEIPT
    code.press("Alt+a", "k")
    expect(code.status).to_contain_text("Ln 26,")
    code.press("Alt+a", "y")
    code.shows(typed.replace("+ number", "+ str(number)"))
    expect(code.lens("Accept")).to_have_count(2)
    code.go_to(1)
    code.page.keyboard.type("# later\n")
    code.command("lsp-agent: Undo Last Change")
    code.shows("# later\n" + typed)
    assert code.project.read("receipt.py") == RECEIPT


def test_document_and_write_tests(code):
    code.open("half.py", "def half(n: int) -> int:\n    return n // 2\n")
    code.go_to(2)
    documented = 'def half(n: int) -> int:\n    """Rounds down."""\n    return n // 2\n'
    code.model.script[:] = [say(f"```python\n{documented}```")]
    code.command("lsp-agent: Document")
    code.lens("Accept").click()
    code.shows(documented)
    code.model.script[:] = [write("test_half.py", test := "from half import half\n\nassert half(3) == 1\n")]
    code.command("lsp-agent: Write Tests")
    code.panel.get_by_role("button", name="test_half.py", exact=True).click()
    expect(code.page.locator(".monaco-diff-editor .line-insert").first).to_be_visible()
    assert "Write tests" in code.model.told and "Rounds down" in code.model.told
    code.screenshot("tests")
    code.page.locator(".editor-actions").get_by_label("Accept File").click()
    expect(code.page.locator(".tab")).to_have_count(1)
    assert code.project.read("test_half.py") == test


def test_a_conflicted_hunk_is_redone(code):
    code.open("conflict.txt", "\na = 1\n")
    code.go_to(2)
    code.press("Shift+End", "Alt+a", "e")
    code.model.script[:] = [say("```\na = 2\n```")]
    code.picker.locator("input[type=text]").fill("Make it two")
    code.press("Enter")
    code.until(code.new_words, ["2"])
    code.go_to(2)
    code.page.keyboard.type("b")
    expect(code.lens("You changed these lines too")).to_be_visible()
    code.until(code.new_rows, ["a = 2"])
    code.screenshot("conflict")
    code.lens("You changed these lines too").click()
    expect(code.page.locator(".monaco-diff-editor .editor.modified .view-lines").last).to_contain_text(
        re.compile(r"a\s=\s2")
    )
    code.command("View: Close Editor")
    code.model.script[:] = [edit("conflict.txt", "1", "2")]
    code.lens("Redo this hunk").click()
    code.lens("Accept").click()
    code.shows("\nba = 2\n")


def test_a_proposal_survives_a_restart_and_a_crash(code):
    code.open("restart.txt", ROWS)
    code.chat("Change it.", edit("restart.txt", "05", "five"), say("Changed."))
    expect(code.status).to_contain_text("1 hunk")
    code.until(code.new_words, ["five"])
    first = code.server_pid()
    code.command("lsp-agent: Restart Server")
    code.until(lambda: code.server_pid() not in (None, first), True)
    code.until(code.new_words, ["five"])
    code.chat("And the next.", edit("restart.txt", "15", "fifteen"))
    expect(code.status).to_contain_text("2 hunks")
    assert "Change it." in code.model.told
    code.crash_server()
    code.until(code.new_words, ["fifteen", "five"])
    code.click("Accept all")
    code.shows(ROWS.replace("05", "five").replace("15", "fifteen"))


def test_only_the_tasks_buffers_are_saved_before_a_command(code):
    code.open("other.txt", "other\n")
    code.go_to(1)
    code.page.keyboard.type("unsaved ")
    code.open("job.sh", "echo before\n")
    code.chat(
        "Change and run it.",
        edit("job.sh", "before", "after"),
        call("Bash", command="sh job.sh", outside=True),
        say("It ran."),
    )
    expect(code.panel.locator(".question .hljs-addition")).to_have_text("+echo after")
    expect(code.panel.get_by_role("button", name="Accept all")).to_have_count(0)
    code.screenshot("review-point")
    code.click("Allow")
    expect(code.turn).to_contain_text("It ran.")
    assert "after" in code.model.results[1]
    assert (code.project.read("job.sh"), code.project.read("other.txt")) == ("echo after\n", "other\n")


def test_a_patch_is_loaded_and_settled_file_by_file(code):
    patch = "--- a/old.txt\n+++ b/old.txt\n@@ -1 +1 @@\n-one\n+two\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n"
    code.project.write({"old.txt": "one\n", "ci.patch": patch})
    code.command("lsp-agent: Load Patch as Proposal…")
    code.picker.get_by_text("ci.patch").click()
    code.click("Review 2 files")
    entry = code.page.locator(".multiDiffEntry", has_text="new.txt")
    expect(entry.locator(".line-insert").first).to_be_visible()
    code.screenshot("patch")
    expect(entry).to_contain_text("New file")
    entry.get_by_label("Accept Hunk").click()
    expect(code.status).to_contain_text("1 hunk")
    code.page.locator(".editor-actions").get_by_label("Reject All").click()
    expect(code.page.locator(".tab")).to_have_count(0)
    assert (code.project.read("old.txt"), code.project.read("new.txt")) == ("one\n", "new\n")


def test_another_servers_diagnostic_is_fixed(code):
    code.open("style.css", "a {\n  colr: red;\n}\n")
    expect(code.editor.locator(".squiggly-warning")).to_be_visible()
    code.go_to(2)
    code.model.script[:] = [edit("style.css", "colr", "color")]
    code.command("lsp-agent: Fix Diagnostic")
    code.until(code.new_words, ["color"])
    assert "Unknown property" in code.model.told
    code.light_bulb("Accept this hunk")
    expect(code.page.locator(".action-widget").get_by_text("editor's preview")).to_have_count(0)  # nothing ticked
    code.screenshot("light-bulb")


def test_explain_from_the_context_menu_follow_up_and_fix_all(code):
    code.open("add.py", "def next_of(a: int) -> int:\n    return a + 'x'\n")
    code.go_to(2)
    code.model.script[:] = [say("It adds.")]
    code.press("Shift+F10")
    code.page.get_by_role("menuitem", name="lsp-agent").hover()
    (explain := code.page.get_by_role("menuitem", name="Explain")).hover()
    expect(explain).to_be_focused()
    code.press("Enter")  # a menu ignores a click at first
    expect(code.turn).to_contain_text("It adds.")
    code.settle()
    code.click("Follow up on this")
    expect(code.panel.locator(".aside")).to_have_count(0)
    code.chat("More?", say("No more."))
    code.finished("No more.")
    assert "It adds." in str(code.model.requests[-1])
    code.model.script[:] = [edit("add.py", "'x'", "1")]
    code.command("lsp-agent: Fix All in File")
    code.lens("Fixes 1 error, adds none").click()
    expect(code.page.locator(".monaco-diff-editor .line-insert").first).to_be_visible()
    code.screenshot("fix-all")
    code.page.locator(".editor-actions").get_by_label("Accept File").click()
    expect(code.page.locator(".tab")).to_have_count(1)
    code.shows("def next_of(a: int) -> int:\n    return a + 1\n")


def test_each_folder_of_a_workspace_has_its_own_chat_and_one_task_changes_both(code):
    (other := code.project.home / "other").mkdir()
    (other / "far.txt").write_text("a\n")
    code.open("near.txt", "a\n")
    with code.another_folder(other):
        code.open("far.txt", folder=other)
        code.open("near.txt")
        code.message.press_sequentially("@near")
        expect(code.panel.get_by_role("option")).to_contain_text(["@near.txt"])
        code.chat("Change both.", edit("near.txt", "a", "b") + edit(str(other / "far.txt"), "a", "b"))
        code.click("Review 2 files")
        code.page.locator(".multiDiffEntry", has_text="near.txt").get_by_label("Reject Hunk").click()
        expect(code.status).to_contain_text("1 hunk")
        code.screenshot("multi-root")
        code.page.locator(".multiDiffEntry", has_text="far.txt").get_by_label("Accept Hunk").click()
        expect(code.page.locator(".tab")).to_have_count(2)
        code.open("far.txt", folder=other)
        code.shows("b\n")
        code.command("lsp-agent: Undo Last Change")
        code.shows("a\n")


def test_finish_my_change_updates_a_caller_in_a_closed_file(code):
    code.project.write({"caller.py": "from greeting import greet\n\ngreet()\n"})
    code.open("greeting.py", "def greet():\n    pass\n")
    code.go_to(1)
    code.press("End", "ArrowLeft", "ArrowLeft")
    code.page.keyboard.type("name")
    code.model.script[:] = [edit("caller.py", "greet()", 'greet("you")')]
    code.command("lsp-agent: Finish My Change")
    expect(code.status).to_contain_text("1 hunk")
    assert "caller.py" in code.model.told
    code.command("lsp-agent: Accept All")
    code.until(lambda: code.project.read("caller.py").endswith('greet("you")\n'), True)


def test_finish_my_change_works_from_the_callers_file_after_a_reject_an_accepted_hunk_and_a_restart(code):
    calls = "from taxes import tax\n\n\ndef one():\n    return tax(1)\n\n\ndef two():\n    return tax(2)\n"
    code.project.write({"taxes.py": "def tax(cents):\n    pass\n", "unrelated.py": "def f(tax):\n    return tax(3)\n"})
    code.project.write({"calls.py": calls, "pyproject.toml": ""})
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        code.project.git(*step)
    code.project.write({"taxes.py": "def tax(cents, rate):\n    pass\n"})
    code.open("calls.py")

    def finish(*numbers):
        code.model.script[:] = [edit("calls.py", f"tax({number})", f"tax({number}, 9)") for number in numbers]
        code.command("lsp-agent: Finish My Change")
        code.sees(code.lens(f"1 of {len(numbers)}"))

    finish(1, 2)
    code.lens("Accept").first.click()
    code.sees(code.lens("1 of 1"))
    code.command("lsp-agent: Reject All")
    expect(code.lens("Accept")).to_have_count(0)
    before = code.server_pid()
    code.command("lsp-agent: Restart Server")
    code.until(lambda: code.server_pid() not in (None, before), True)
    finish(2)
    told = code.model.requests[-1]["messages"][1]["content"]
    assert "calls.py:9: return tax(2)" in told and "tax(3)" not in told
    code.lens("Accept").click()
    code.shows(calls.replace("(1)", "(1, 9)").replace("(2)", "(2, 9)"))

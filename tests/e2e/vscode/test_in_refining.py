"""A second change to lines that have a pending one."""

import json

from playwright.sync_api import expect

from tests.support.model import call, edit, held, say
from tests.support.texts import numbered_lines

ROWS = numbered_lines(30)
ORDER = f'title = "Order"\n{ROWS}'


def test_an_edit_of_the_same_lines_refines_the_first_and_its_accept_lens_works(code):
    code.open("again.txt", 'title = "Order"\n')
    code.chat("Rename it.", edit("again.txt", '"Order"', '"Invoice"'))
    code.sees(code.lens("Accept"))
    code.model.script[:] = [slow := held(say('```\ntitle = "Receipt"\n```'))]
    code.go_to(1)
    code.command("lsp-agent: Refactor")
    code.sees(code.lens("Still being worked on"))
    expect(code.lens("Accept")).to_have_count(0)
    code.command("lsp-agent: Accept All")
    expect(code.toasts).to_contain_text("still being worked on")
    slow.gate.set()
    code.lens("Accept").click()
    code.shows('title = "Receipt"\n')
    expect(code.panel.locator(".proposal")).to_have_count(0)


def test_a_new_chat_about_the_same_lines_refines_the_first(code):
    code.open("twice.txt", ORDER)
    code.chat("Rename it.", edit("twice.txt", "Order", "Invoice") + edit("twice.txt", "row 12", "row twelve"))
    code.finished("Done.")
    code.focus_chat("lsp-agent: New Conversation")
    first_try, refined = edit("twice.txt", "Order", "Paid Order"), edit("twice.txt", "Order", "Invoice")
    code.chat("Say that it is paid.", first_try, say("Said."), refined, say("Kept the name."))
    code.finished("Kept the name.")
    code.sees(code.turn.get_by_text("“Rename it.” changes the same lines"))
    assert '+title = "Invoice"' in code.model.told
    expect(code.panel.locator(".proposal")).to_have_count(1)
    code.until(code.new_words, ["Paid Invoice", "twelve"])
    code.screenshot("refined")
    code.click("Accept all")
    code.shows(ORDER.replace("Order", "Paid Invoice").replace("row 12", "row twelve"))


def test_fix_all_refines_a_proposal_for_the_lines_with_errors(code):
    code.open("sum.py", "def double(number: int) -> int:\n    return numbr + numbr\n")
    code.chat("Multiply.", edit("sum.py", "numbr + numbr", "numbr * 2"))
    code.finished("Done.")
    code.model.script[:] = [edit("sum.py", "numbr * 2", "number * 2"), say("Spelt it.")]
    code.command("lsp-agent: Fix All in File")
    code.finished("Spelt it.")
    expect(code.panel.locator(".proposal")).to_have_count(1)
    code.click("Accept all")
    code.shows("def double(number: int) -> int:\n    return number * 2\n")


def test_an_action_on_a_notebooks_cell_refines_its_proposal(code):
    cell = {"cell_type": "code", "execution_count": None, "id": "a", "metadata": {}, "outputs": [], "source": ["x = 1"]}
    code.open(
        "again.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)
    )
    cells = code.page.locator(".notebookOverlay .monaco-list-row:visible")
    expect(cells).to_contain_text(["x = 1"])
    where = {"notebook_path": "again.ipynb", "cell_id": "a"}
    code.chat("Double it.", call("NotebookEdit", **where, new_source="x = 2"))
    code.finished("Done.")
    code.model.script[:] = [call("NotebookEdit", **where, new_source="x = 2  # doubled"), say("Documented.")]
    cells.locator(".view-lines").click()
    expect(code.panel.locator(".chips")).to_contain_text("again.ipynb")
    code.command("lsp-agent: Document")
    code.finished("Documented.")
    assert "cell-0 of again.ipynb:\n```\nx = 2" in code.model.told
    expect(code.panel.locator(".proposal")).to_have_count(1)
    code.click("Accept all")
    expect(cells).to_contain_text(["x = 2  # doubled"])


def test_rivals_from_the_command_line_are_drawn_apart_and_counted_and_accepted_together(code):
    code.open("rivals.txt", ORDER)
    for old, new in (("row 12", "row twelve"), ("Order", "Invoice"), ("Order", "Receipt")):
        code.project.run(edit("rivals.txt", old, new))
    expect(code.status).to_contain_text("3 hunks in 3 proposals")
    code.until(lambda: sorted(code.new_rows()), ['title = "Invoice"', 'title = "Receipt"'])
    assert code.new_words() in ([], ["twelve"])
    code.screenshot("two-proposals")
    code.bar("1 of 3").get_by_label("Reject Hunk").click()
    expect(code.status).to_contain_text("2 hunks in 2 proposals")
    code.page.locator(".editor-actions").get_by_label("Accept File").click()
    code.shows(ORDER.replace("Order", "Invoice").replace("row 12", "row twelve"))

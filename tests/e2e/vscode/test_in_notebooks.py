"""Changes to a notebook that is open in VS Code."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.model import call, edit


def test_a_notebook_gets_a_changed_cell_and_a_new_one_and_keeps_its_outputs(code):
    outputs = [{"name": "stdout", "output_type": "stream", "text": ["kept\n"]}]
    cell = {"cell_type": "code", "execution_count": 1, "id": "a", "metadata": {"tags": ["t"]}, "outputs": outputs}
    notebook = {"cells": [{**cell, "source": ["rate = 1"]}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    code.open("sums.ipynb", json.dumps(notebook, indent=1) + "\n")
    cells = code.page.locator(".notebookOverlay .monaco-list-row:visible")
    expect(cells).to_contain_text(["rate = 1"])
    where = {"notebook_path": "sums.ipynb", "cell_id": "a"}
    change = call("NotebookEdit", **where, new_source="rate = 2")
    insert = call("NotebookEdit", **where, new_source="print(rate)", cell_type="code", edit_mode="insert")
    code.chat("Double it, and print it.", change + insert)
    code.panel.locator(".file .name").click()
    expect(code.page.locator(".notebook-text-diff-editor .line-insert").first).to_be_visible()
    code.screenshot("notebook")
    code.click("Accept all")
    expect(cells).to_contain_text(["rate = 2", "print(rate)"])
    expect(code.panel.locator(".proposal")).to_have_count(0)
    code.command("File: Save")
    expect(code.page.locator(".tab.dirty")).to_have_count(0)
    first, second = json.loads(code.project.read("sums.ipynb"))["cells"]
    assert (first, second["source"]) == ({**cell, "source": ["rate = 2"]}, ["print(rate)"])

    code.command("lsp-agent: Undo Last Change")
    expect(cells).to_contain_text(["rate = 1"])
    expect(cells).to_have_count(1)
    code.command("File: Save")
    code.until(lambda: json.loads(code.project.read("sums.ipynb"))["cells"], notebook["cells"])


@pytest.mark.parametrize("mode", ["replace", "insert"])
def test_one_editor_undo_reverses_an_accept_in_a_notebook_and_beside_it(code, mode):
    cell = {"cell_type": "code", "execution_count": None, "id": "a", "metadata": {}, "outputs": [], "source": ["x = 1"]}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    code.project.write({f"{mode}.txt": "a\n"})
    code.open(f"{mode}.ipynb", json.dumps(notebook, indent=1) + "\n")
    cells = code.page.locator(".notebookOverlay .monaco-list-row:visible")
    expect(cells).to_contain_text(["x = 1"])
    where = {"notebook_path": f"{mode}.ipynb", "cell_id": "a", "cell_type": "code", "edit_mode": mode}
    code.chat("Go.", call("NotebookEdit", **where, new_source="x = 2") + edit(f"{mode}.txt", "a", "b"))
    expect(code.status).to_contain_text("2 hunks")
    code.click("Accept all")
    code.until(lambda: code.project.read(f"{mode}.txt"), "b\n")
    cells.filter(has_text="x = 2").locator(".view-lines").click()
    code.press(*["Escape"] * (mode == "insert"), "Control+z")
    expect(cells.filter(has_text="x = 2")).to_have_count(0)
    expect(cells).to_contain_text(["x = 1"])
    if mode == "insert":  # VS Code does not say whether a cell went by undo or by hand
        code.command("lsp-agent: Undo Last Change")
    code.until(lambda: code.project.read(f"{mode}.txt"), "a\n")

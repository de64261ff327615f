import json

import nbformat
import pytest

from tests.support.editor import at
from tests.support.model import call, edit, say
from tests.support.project import eventually

PRICE = "def tax(cents: int) -> int:\n    return cents\n"
SHOP = {"price.py": PRICE, "cart.py": "from price import tax\n\n\ndef total() -> int:\n    return tax(1)\n"}


@pytest.mark.parametrize("padding", ["", "# a long file\n" * 2000])
def test_finish_my_change(project, editor, padding):
    e = editor().open("price.py", project.write({**SHOP, "price.py": PRICE + padding}).read("price.py"))
    e.type("price.py", "return cents", "return 2 * cents")
    assert not any("Finish" in title for title in e.actions("price.py", 0))
    e.type("price.py", "cents: int", "cents: int, rate: int")
    eventually(lambda: "Finish my change to tax" in e.actions("price.py", 0))
    assert not project.model.requests
    project.model.script[:] = [edit("cart.py", "(1)", "(1, 2)")]
    e.choose("price.py", 0, "Finish")
    e.choose("price.py", 0, "Accept all: Finish my change to tax — Fixes 1 error, adds none")
    assert "cart.py:5: return tax(1)" in project.model.told
    assert not any("Finish" in title for title in e.actions("price.py", 0))


def test_a_first_request_carries_the_definition_and_the_signatures_that_it_uses(project, editor):
    project.write(SHOP)
    e = editor().open("cart.py")
    e.run(uri=e.uri("cart.py"), range=at(4))
    assert "def total() -> int:\n    return tax(1)" in project.model.told
    assert "def tax(cents: int) -> int" in project.model.told


def test_symbols_are_answered_only_if_the_user_opts_in(project, editor):
    project.write(SHOP)
    assert "workspaceSymbolProvider" not in editor().capabilities
    e = editor(initializationOptions={"workspace_symbols": True})
    assert e.capabilities["workspaceSymbolProvider"]
    assert [(s["name"], e.name(s["location"]["uri"])) for s in e.request("workspace/symbol", {"query": "tax"})] == [
        ("tax", "price.py")
    ]


def test_an_accepted_hunk_that_needs_another_gets_a_warning(project, editor):
    project.write(SHOP)
    e = editor()
    hunks = e.run(edit("price.py", "cents: int", "cents: int, r: int") + edit("cart.py", "(1)", "(1, 2)"))["proposal"][
        "hunks"
    ]
    assert e.command("accept", hunks=[hunks[1]["id"]])["ok"]
    eventually(lambda: "needs hunks that you left out: cart.py:5" in e.messages())


def test_fix_all_in_a_file(project, editor):
    project.write({"a.py": "print(a)\n", "b.py": "print(b)\n"})
    e = editor().open("a.py")
    result = e.run(say("```\nprint(1)\n```"), action="fixAll", uri=e.uri("a.py"))
    assert (result["text"], len(project.model.requests)) == ("Fixed 1 of 1 error.", 1)


class OpenNotebook:
    """Cells are documents of their own, whose changes are reported as the notebook's."""

    def __init__(self, e, *sources):
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(source, execution_count=7) for source in sources]
        )
        e.project.write({"n.ipynb": nbformat.writes(notebook)})
        self.e, self.ids, self.sources = (
            e,
            [cell.id for cell in notebook.cells],
            {f"cell:{n}": s for n, s in enumerate(sources)},
        )
        document = {
            "uri": e.uri("n.ipynb"),
            "notebookType": "jupyter-notebook",
            "version": 1,
            "cells": self.cells(self.sources),
        }
        e.notify(
            "notebookDocument/didOpen", {"notebookDocument": document, "cellTextDocuments": self.items(self.sources)}
        )
        e.answers |= {"workspace/applyEdit": self.apply, "lspAgent/editCells": self.splice}

    def cells(self, uris):
        return [{"kind": 2, "document": uri} for uri in uris]

    def items(self, uris):
        return [{"uri": uri, "languageId": "python", "version": 1, "text": self.sources[uri]} for uri in uris]

    def report(self, **cells):
        document = {"uri": self.e.uri("n.ipynb"), "version": 2}
        self.e.notify("notebookDocument/didChange", {"notebookDocument": document, "change": {"cells": cells}})

    def type(self, uri, text):
        self.sources[uri] = text
        self.report(textContent=[{"document": {"uri": uri, "version": 2}, "changes": [{"text": text}]}])

    def apply(self, params):
        from tests.support.editor import apply_text_edits

        for change in params["edit"]["documentChanges"]:
            uri = change["textDocument"]["uri"]
            self.type(uri, apply_text_edits(self.sources[uri], change["edits"], "utf-16"))
        return {"applied": True}

    def splice(self, params):
        for each in params["edits"]:
            added, pairs = (
                {f"cell:{cell['source']}": cell["source"] for cell in each["cells"]},
                list(self.sources.items()),
            )
            pairs[each["start"] : each["end"]] = added.items()
            self.sources = dict(pairs)
            array = {"start": each["start"], "deleteCount": each["end"] - each["start"], "cells": self.cells(added)}
            self.report(structure={"array": array, "didOpen": self.items(added)})


def test_an_open_notebook_is_read_and_edited_through_its_cells(project, editor):
    e = editor()
    notebook = OpenNotebook(e, "a = 1", "b = 2")
    saved = project.read("n.ipynb")
    notebook.type("cell:0", "a = 'unsaved'")
    e.run(
        call("Read", file_path="n.ipynb"),
        call("NotebookEdit", notebook_path="n.ipynb", cell_id=notebook.ids[1], new_source="b = 3"),
    )
    assert "unsaved" in project.model.results[0]
    assert e.command("accept")["ok"]
    assert (list(notebook.sources.values()), project.read("n.ipynb")) == (["a = 'unsaved'", "b = 3"], saved)
    assert e.command("undo")["ok"]
    assert notebook.sources["cell:1"] == "b = 2"


@pytest.mark.parametrize("plugin", [True, False])
def test_a_new_cell_goes_through_the_plugin_or_else_the_saved_file(project, editor, plugin):
    e = editor(experimental={"lspAgent": plugin})
    notebook = OpenNotebook(e, "a = 1")
    insert = {"cell_id": notebook.ids[0], "new_source": "b = 2", "cell_type": "code", "edit_mode": "insert"}
    e.run(call("NotebookEdit", notebook_path="n.ipynb", **insert))
    assert e.command("accept")["ok"]
    assert (len(notebook.sources), len(json.loads(project.read("n.ipynb"))["cells"])) == ((2, 1) if plugin else (1, 2))
    assert e.command("undo")["ok"]
    assert (len(notebook.sources), len(json.loads(project.read("n.ipynb"))["cells"])) == (1, 1)


def committed(project, files):
    project.write(files).git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")


def test_finish_is_offered_again_after_a_reject(project, editor):
    e = editor().open("price.py", project.write(SHOP).read("price.py"))
    e.type("price.py", "cents: int", "cents: int, rate: int")
    for _ in range(2):
        project.model.script[:] = [edit("cart.py", "(1)", "(1, 2)")]
        e.choose("price.py", 0, "Finish my change to tax")
        e.choose("price.py", 0, "Reject all")
    assert len(project.model.requests) == 4


@pytest.mark.parametrize("signature", ["tax(cents: int, rate: int)", "levy(cents: int)"])
def test_finish_takes_its_base_from_git_and_lists_real_uses_from_the_callers_file(project, editor, signature):
    committed(project, {**SHOP, "pyproject.toml": "", "other.py": "def f(tax):\n    return tax(3)\n"})
    project.write({"price.py": PRICE.replace("tax(cents: int)", signature)})
    e = editor().open("cart.py", project.read("cart.py"))
    assert e.command("run", action="finish", uri=e.uri("cart.py"), wait=True)["status"] == "done"
    assert f"is now `def {signature}" in project.model.told and "cart.py:5: return tax(1)" in project.model.told
    assert "other.py:2" not in project.model.told


def test_finish_is_offered_after_a_restart_and_knows_a_constructor_by_its_class(project, editor):
    box = "class Box:\n    def __init__(self) -> None:\n        pass\n"
    committed(project, {"pyproject.toml": "", "box.py": box, "use.py": "from box import Box\n\nBox()\n"})
    e = editor().open("box.py", project.write({"box.py": box.replace("self", "self, size")}).read("box.py"))
    e.choose("box.py", 1, "Finish my change to __init__")
    eventually(lambda: project.model.requests)
    assert "use.py:3: Box()" in project.model.told


def test_a_parameter_is_not_taken_for_a_constant_of_its_name(project, editor):
    code = "retry = 3\nLIMIT = 9\n\n\ndef get(retry, most=LIMIT):\n    return min(retry, most)\n"
    e = editor().open("net.py", project.write({"net.py": code}).read("net.py"))
    argument = {"action": "edit", "prompt": "Tidy.", "uri": e.uri("net.py"), "range": at(5), "wait": True}
    e.command("run", **argument)
    assert "LIMIT = 9" in project.model.told and "retry = 3" not in project.model.told


def test_a_quick_fix_is_told_the_definitions_other_errors(project, editor):
    e = editor().open("m.py", project.write({"m.py": "def f():\n    a\n    b\n\n\nc\n"}).read("m.py"))
    errors = [{"range": at(row, row), "message": f"No {name}"} for row, name in ((1, "a"), (2, "b"), (5, "c"))]
    e.notify("lspAgent/diagnostics", {"uri": e.uri("m.py"), "diagnostics": errors})
    argument = {"action": "fix", "prompt": "No a", "uri": e.uri("m.py"), "range": at(1, 1), "wait": True}
    e.command("run", **argument)
    assert [project.model.told.count(f"No {name}") for name in "abc"] == [1, 1, 0]


def test_fix_all_refines_the_proposal_that_changes_the_code_with_errors(project, editor):
    project.write({"a.py": "def f():\n    return one + two\n\n\ndef g():\n    return 0\n"})
    e = editor().open("a.py")
    first = e.run(edit("a.py", "def f", "# A note.\ndef f") + edit("a.py", "one", "1"))
    silenced, fixed = (
        edit("a.py", "two", "two  # noqa  # type: ignore"),
        edit("a.py", "two  # noqa  # type: ignore", "2"),
    )
    second = e.run(silenced, say("Quiet."), fixed, action="fixAll", uri=e.uri("a.py"))
    assert second["conversation"] == first["conversation"] and "+    return 1 + 2\n" in second["proposal"]["diff"]
    assert "a.py:3: " in project.model.told and "`one`" not in project.model.told
    assert "fixes these errors already" in e.run(action="fixAll", uri=e.uri("a.py"))["text"]


def test_fix_all_leaves_alone_a_proposal_for_other_lines_and_sends_no_denied_file(project, editor):
    project.write({"a.py": "def f():\n    return one\n\n\ndef g():\n    return 0\n", "vault/a.css": "hidden words\n"})
    e = editor(initializationOptions={"deny": ["Read(vault/**)"]}).open("a.py").open("vault/a.css")
    first = e.run(edit("a.py", "return 0", "return 5"))
    second = e.run(edit("a.py", "one", "1"), action="fixAll", uri=e.uri("a.py"))
    assert second["text"] == "Fixed 1 of 1 error." and second["conversation"] != first["conversation"]
    e.notify("lspAgent/diagnostics", {"uri": e.uri("vault/a.css"), "diagnostics": [{"range": at(0), "message": "Bad"}]})
    e.run(action="fixAll", uri=e.uri("vault/a.css"))
    assert "hidden words" not in project.model.told


def test_an_action_on_a_cell_refines_the_proposal_that_changes_it(project, editor):
    e = editor()
    ids = OpenNotebook(e, "a = 1", "b = 2").ids
    above = call("NotebookEdit", notebook_path="n.ipynb", new_source="import os", cell_type="code", edit_mode="insert")
    first = e.run(above + call("NotebookEdit", notebook_path="n.ipynb", cell_id=ids[1], new_source="b = 3"))
    assert e.run(action="edit", uri="cell:0", range=at(0))["conversation"] != first["conversation"]
    assert e.run(action="edit", uri="cell:1", range=at(0))["conversation"] == first["conversation"]
    assert "cell-2 of n.ipynb:\n```\nb = 3" in project.model.told

import asyncio
import json
import re
import venv
from contextlib import aclosing

from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.tools.lsp.lsp import lsp
from tests.checks.test_dependents import notebook
from tests.support.model import call, edit, patch
from tests.support.project import Listener

SHOP = {
    "price.py": 'def tax(cents: int) -> int:\r\n    """Adds tax."""\r\n    return cents\r\n',
    "cart.py": 'from price import tax\n\nTOTAL = ("😀 tax", tax(1))\n',
    "notes.py": "# tax\n",
}


def ask(operation, file_path="cart.py", **arguments):
    return call("LSP", operation=operation, file_path=file_path, **arguments)


def test_questions(project, model):
    at = {"line": 3, "symbol": "tax"}
    questions = [ask(operation, **at) for operation in ("definition", "references", "hover")]
    project.write(SHOP).act(*questions, ask("symbols", "price.py"), ask("hover", line=2, symbol="tax"))
    definition, references, hover, symbols, wrong_line = model.results
    assert definition == "price.py:1: def tax(cents: int) -> int:"
    assert [line.split(": ")[0] for line in references.splitlines()] == ["cart.py:1", "cart.py:3", "price.py:1"]
    assert "Adds tax." in hover
    assert symbols.startswith("1\ttax")
    assert wrong_line.endswith("1, 3.")


def test_rename_covers_a_file_that_only_the_draft_has(project):
    new = patch("*** Add File: new.py\n+from price import tax\n")
    project.write(SHOP).act(new, ask("rename", "price.py", line=1, symbol="tax", new_name="gross"))
    assert project.read("new.py") == "from price import gross\n"
    assert project.read("cart.py") == 'from price import gross\n\nTOTAL = ("😀 tax", gross(1))\n'
    assert project.read("price.py") == SHOP["price.py"].replace("def tax", "def gross")
    assert project.read("notes.py") == SHOP["notes.py"]


def test_rename_covers_all_scripts_and_notebooks(project):
    files = {
        "p/price.py": '__all__ = ["é", "tax", "A"]\né = 1\ndef tax(): ...\nclass A:\n    def f(self, tax): ...\n',
        "p/__init__.py": "from p.price import *\n\n__all__ = ('tax',)\n",
        "tool": "#!/usr/bin/python\nfrom p.price import tax\n",
        "n.ipynb": notebook("%time 1\nfrom p.price import tax", 'print("😀\\n", tax(), tax\n)', "tax"),
    }
    other = {"p/other.py": '__all__ = ["tax"]\ntax = 1\n'}
    result = project.write(files | other).act(ask("rename", "p/price.py", line=3, symbol="tax", new_name="gross"))
    assert {name: project.read(name) for name in files | other} == other | {
        name: re.sub("(?<!self, )tax", "gross", text) for name, text in files.items()
    }
    assert result.proposal.check.state == "clean"


def test_rename_changes_an_export_that_has_the_name_of_its_module(project):
    project.write({"p/tax.py": "def tax(): ...\n", "p/__init__.py": 'from .tax import tax\n__all__ = ["tax"]\n'})
    project.act(ask("rename", "p/tax.py", symbol="tax", new_name="gross"))
    assert project.read("p/__init__.py") == 'from .tax import gross\n__all__ = ["gross"]\n'


def test_a_rename_that_reaches_a_denied_file_changes_nothing(project):
    before = project.write(SHOP).tree()
    result = project.result_of(ask("rename", "price.py", symbol="tax", line=1, new_name="x"), deny=["Edit(cart.py)"])
    assert "Not allowed" in result
    assert project.tree() == before


def test_diagnostics_see_the_draft_and_say_when_nobody_looked(project, model):
    project.write({**SHOP, "a.xyz": "a\n"})
    project.act(ask("diagnostics"), edit("price.py", "cents: int", ""), ask("diagnostics"), ask("diagnostics", "a.xyz"))
    assert model.results[0] == "No errors."
    assert model.results[2].startswith("cart.py:3: ")
    assert "No language server" in model.results[3]


def test_code_actions_are_listed_and_then_applied(project):
    project.write({**SHOP, "use.py": "tax(1)\n"})
    titles = project.result_of(ask("codeAction", "use.py", line=1)).splitlines()
    project.act(ask("codeAction", "use.py", line=1, action=next(title for title in titles if "price" in title)))
    assert project.read("use.py").startswith("from price import tax\n")


def test_the_schema_is_small():
    assert len(json.dumps([lsp.spec.description, lsp.spec.parameters])) < 800


def test_diagnostics_include_what_the_editor_forwarded(project, model):
    async def main():
        async with aclosing(project.write({"a.xyz": "a\n"}).session()) as session:
            path = project.root / "a.xyz"
            session.home.checker.forwarded[path] = [Diagnostic(path, 0, "Too short", "editor")]
            await run_task(session, Task("Do it.", "Do it"), Listener())

    model.script[:] = [ask("diagnostics", "a.xyz")]
    asyncio.run(main())
    assert model.results[0].startswith("a.xyz:1: Too short")


def test_rename_reaches_the_other_packages_of_a_workspace(project):
    venv.create(project.root / ".venv")
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    (packages / "util.pth").write_text(f"{project.root}/util/src\n")
    project.write({"util/pyproject.toml": "", "util/src/util/__init__.py": "def pad(): ...\n"})
    project.write({"web/pyproject.toml": "", "web/page.py": "from util import pad\n\npad()\n"})
    project.act(ask("rename", "util/src/util/__init__.py", line=1, symbol="pad", new_name="fill"))
    assert project.read("web/page.py") == "from util import fill\n\nfill()\n"
    assert project.read("util/src/util/__init__.py") == "def fill(): ...\n"

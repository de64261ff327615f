"""The fixes that a small model gets to choose among."""

import asyncio

import pytest

from lsp_agent.checks import service
from lsp_agent.checks.backends.lsp.connection import Connection
from lsp_agent.text.diffs.diff import changes_between
from tests.checks.drafts import scenario
from tests.support.project import require


def suggested(project, files, name, row):
    """The lines that each suggestion writes."""
    project.write(files)

    async def steps(_, checker):
        return await checker.service.suggestions(project.root / name, files[name], {row})

    old = files[name].splitlines()
    changes = (changes_between(old, text.splitlines()) for text in scenario(project, steps))
    return [[line for change in each for line in change.new] for each in changes]


@pytest.mark.parametrize(
    ("line", "best"),
    [
        ("print(lenght)", ["print(length)"]),
        ("print('é😀', os.path.get_basename('a'))", ["print('é😀', os.path.basename('a'))"]),
        ("sorted([length], reversed=True)", ["sorted([length], reverse=True)"]),
        ("print(lenght, os.getcdw())", ["print(length, os.getcwd())"]),
        ("print(zzz)", None),
        ("print(length)", None),
    ],
)
def test_a_wrong_name_gets_the_most_alike_that_checks(project, line, best):
    found = suggested(project, {"a.py": f"import os\nlength = 1\n{line}\n"}, "a.py", 2)
    assert next(iter(found), None) == best


PACKAGE = {
    "shop/__init__.py": "from .items import Item\nfrom .till import pay\n",
    "shop/items.py": "class Item: ...\nclass Box: ...\n",
    "shop/dates.py": "import datetime as dt\nfrom shop import Item\n",
}


@pytest.mark.parametrize(
    ("head", "name", "written"),
    [
        ("# A comment.", "Item", "from shop.items import Item"),
        ("from . import dates", "Item", "from .items import Item"),
        ("from .items import Box", "Item", "from .items import Box, Item"),
        ('"""The till."""', "dt.date", "import datetime as dt"),
        ("import os", "Fraction", "from fractions import Fraction"),
    ],
)
def test_an_import_follows_the_project_and_is_not_circular(project, head, name, written):
    files = {**PACKAGE, "shop/till.py": f"{head}\n@staticmethod\ndef pay(what: {name}) -> None: ...\n"}
    found = suggested(project, files, "shop/till.py", 2)
    assert found[0] == [written]
    assert ["from shop import Item"] not in found


def test_a_name_that_is_only_not_exported_is_not_respelt(project):
    files = {"out/__init__.py": "from .kinds import PhpWriter\n", "a.py": "import out\nout.PyWriter()\n"}
    assert suggested(project, {**files, "out/kinds.py": "class PhpWriter: ...\n"}, "a.py", 1) == [["out.PhpWriter()"]]
    assert not suggested(project, {**files, "out/kinds.py": "class PhpWriter: ...\nclass PyWriter: ...\n"}, "a.py", 1)


def test_another_languages_server_serves_as_well(project):
    require("gopls")
    source = 'package a\n\nimport "strings"\n\nvar Loud = strings.ToUppr("a")\n'
    found = suggested(project, {"go.mod": "module a\n\ngo 1.21\n", "a.go": source}, "a.go", 4)
    assert found[0] == ['var Loud = strings.ToUpper("a")']


@pytest.mark.parametrize(
    ("folder", "files", "head", "written"),
    [
        ("shop", {"main.py": "import shop.till\n"}, "", "from shop.items import Item"),
        ("shop", {}, "from .items import Box", "from .items import Box, Item"),
        ("ns/shop", {"ns/shop/__init__.py": "from ns.shop import till\n"}, "", "from ns.shop.items import Item"),
        ("scripts", {}, "", "from items import Item"),
    ],
)
def test_a_folder_with_no_init_is_a_package_if_it_is_imported_as_one(project, folder, files, head, written):
    own = {f"{folder}/items.py": PACKAGE["shop/items.py"], f"{folder}/till.py": f"{head}\nprint(Item)\n"}
    assert suggested(project, {**files, **own}, f"{folder}/till.py", 1)[0] == [written]


@pytest.mark.parametrize(("fault", "found"), [("declines", [["from b import Item"]]), ("hangs", [])])
def test_a_server_without_completion_costs_no_more_than_respellings(project, monkeypatch, fault, found):
    request = Connection.request

    async def without_completion(connection, method, params):
        if method.endswith("/completion") and fault == "hangs":
            await asyncio.Event().wait()
        return await request(connection, method.replace("/completion", "/unknown"), params)

    monkeypatch.setattr(Connection, "request", without_completion)
    if fault == "hangs":
        monkeypatch.setattr(service, "_SUGGESTING_SECONDS", 1)
    assert suggested(project, {"a.py": "print(Item)\n", "b.py": "class Item: ...\n"}, "a.py", 0) == found

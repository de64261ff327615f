"""The fixes that a small model gets to choose among."""

import pytest

from lsp_agent.text.diff import changes_between
from tests.languages.drafts import scenario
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


def test_another_languages_server_serves_as_well(project):
    require("gopls")
    source = 'package a\n\nimport "strings"\n\nvar Loud = strings.ToUppr("a")\n'
    found = suggested(project, {"go.mod": "module a\n\ngo 1.21\n", "a.go": source}, "a.go", 4)
    assert found[0] == ['var Loud = strings.ToUpper("a")']

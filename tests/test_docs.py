"""The manual agrees with the code. `python -m tests.test_docs` rewrites the tables that are generated."""

import re
from pathlib import Path

import pytest

from tests.generated_docs import TABLES, regenerated

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]


@pytest.mark.parametrize("name", TABLES)
def test_a_generated_table_is_current(name):
    [text] = [text for page in PAGES if f"<!-- generated: {name} -->" in (text := page.read_text())]
    assert text == regenerated(text), "run `python -m tests.test_docs`"


def test_every_setting_has_a_meaning():
    assert not re.findall(r"(?m)^\| `\w+`.*\| +\|$", (TOP / "docs/reference/settings.md").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], name


def test_the_readme_lists_every_page():
    assert {page.relative_to(TOP).as_posix() for page in PAGES[1:]} <= set(
        re.findall(r"\((docs/[\w./-]+)", PAGES[0].read_text())
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text()))

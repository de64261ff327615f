"""The manual agrees with the code. `python -m tests.test_docs` writes the page that is generated."""

import re
from pathlib import Path

import pytest

from lsp_agent.tools.catalogue import built_in_tools

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]
HEAD = """# Tools

Generated from the code by `python -m tests.test_docs`. Each description is the one that the model gets, and `?` marks
an optional argument. The first request describes the tools in **bold**, and only names the others.

| Tool | Arguments | Description |
|---|---|---|
"""


def tools_page():
    catalogue, rows = built_in_tools(), []
    for name in catalogue.names:
        spec = catalogue[name].spec
        required = spec.parameters.get("required", ())
        arguments = ", ".join(f"`{key}{'?' * (key not in required)}`" for key in spec.parameters["properties"])
        shown = f"**{name}**" if name in catalogue.core else name
        rows.append(f"| {shown} | {arguments} | {spec.description.replace('|', '&#124;')} |\n")
    return HEAD + "".join(rows)


def test_the_tools_page_is_current():
    assert (TOP / "docs/reference/tools.md").read_text() == tools_page()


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
    (TOP / "docs/reference/tools.md").write_text(tools_page())

"""The architecture page matches the tree."""

import re
import tomllib
from pathlib import Path

TOP = Path(__file__).parents[1]
PAGE = (TOP / "docs/dev/architecture.md").read_text()


def test_it_lists_the_layers_that_import_linter_holds_in_their_order():
    layers = tomllib.loads((TOP / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    first_column = re.findall(r"(?m)^\| (`.*?) \|", PAGE.partition("## Following")[0])
    assert re.findall(r"\w+", " ".join(first_column)) == re.findall(r"\w+", " ".join(layers))


def test_each_file_that_it_names_exists():
    names = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert (
        names and [name for name in names if not ((TOP / name).exists() or (TOP / "lsp_agent" / name).exists())] == []
    )

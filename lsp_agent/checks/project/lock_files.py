"""Reads the versions that a lock file pins. Patterns do that much faster than a parser of the whole file."""

import re

_NPM_NAME = r"""((?:@[^/\s"']+/)?[^/@\s"']+)"""
# The project's own packages are left out: they are installed as links, whatever their version.
_TOML_ENTRY = r'^name = "(.+)"\s+version = "(.+)"(?!\s+source = \{ (?:editable|virtual|directory) )'
_PYTHON_ENTRIES = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _TOML_ENTRY),
    "Pipfile.lock": r'"([\w.-]+)": \{[^{}]*"version": "==(.+)"',
}
NPM_ENTRIES = {
    "package-lock.json": rf'"node_modules/{_NPM_NAME}": \{{\s*"version": "([^"]+)"',
    "pnpm-lock.yaml": rf"""^  ["']?/?{_NPM_NAME}[@/](\d+\.[^_(:"'\s]+)""",
    "yarn.lock": rf'^"?{_NPM_NAME}@.*\s+version:? "?([^"\s]+)',
    "bun.lock": rf'\["{_NPM_NAME}@(\d[^"]*)"',
}


def locked_versions(file_name: str, text: str) -> dict[str, set[str]]:
    """Returns the versions of each package. A file that is no lock file has none."""
    entry = (_PYTHON_ENTRIES | NPM_ENTRIES).get(file_name)
    versions: dict[str, set[str]] = {}
    for name, version in re.findall(entry, text, re.MULTILINE) if entry else ():
        versions.setdefault(name, set()).add(version)
    return versions

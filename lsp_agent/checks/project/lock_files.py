"""Reads the versions that a lock file pins. Patterns do that much faster than a parser of the whole file."""

import re

_NPM_NAME = r"""((?:@[^/\s"']+/)?[^/@\s"']+)"""
# The project's own packages are left out: they are installed as links, whatever their version.
_TOML_ENTRY = r'^name = "(.+)"\s+version = "(.+)"(?!\s+source = \{ (?:editable|virtual|directory) )'
_NPM_ENTRY = rf'(?:"node_modules/|^    "){_NPM_NAME}": \{{\s*"version": "([^"]+)"'  # as of npm 7, or before
_PYTHON_ENTRIES = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _TOML_ENTRY),
    "Pipfile.lock": r'"([\w.-]+)": \{[^{}]*"version": "==(.+)"',
}
NPM_ENTRIES = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _NPM_ENTRY),
    "pnpm-lock.yaml": rf"""^  ["']?/?{_NPM_NAME}[@/](\d+\.[^_(:"'\s]+)""",
    "yarn.lock": rf'^"?{_NPM_NAME}@.*\s+version:? "?([^"\s]+)',
    "bun.lock": rf'\["{_NPM_NAME}@(\d[^"]*)"',
}
_ENTRIES = _PYTHON_ENTRIES | NPM_ENTRIES


def is_lock_file(file_name: str) -> bool:
    """Whether `locked_versions` can read a file of this name."""
    return file_name in _ENTRIES


def locked_versions(file_name: str, text: str) -> dict[str, set[str]]:
    """Returns the versions of each package. A file that is no lock file has none."""
    entry = _ENTRIES.get(file_name)
    versions: dict[str, set[str]] = {}
    for name, version in re.findall(entry, text, re.MULTILINE) if entry else ():
        versions.setdefault(name, set()).add(version)
    return versions

"""Finds the code that reads a file which is not code, such as a word list, a prompt or a shared setting."""

from pathlib import Path

from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.runners import language_of
from lsp_agent.checks.project.files import Files

_READS_FOR_PACKAGING = ("setup.py", "conf.py")
_READ_BY_TOOLS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod")
_SAYS_NOTHING = ("doc", "docs", "src", "lib", "test", "tests")
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")


def readers_of(project: Project, paths: list[Path]) -> list[Path]:
    """Returns the sources that name one of these files, or its folder, in a string."""
    words: set[str] = set()
    for path in paths:
        if path.name not in _READ_BY_TOOLS:
            words.update(path.name + quote for quote in "\"'`")
            words.add(f"go:embed {path.name}")
            words.add(f"go:embed *{path.suffix}")
            if path.parent != project.root and path.parent.name not in _SAYS_NOTHING and path.stem != "README":
                words.add(f"go:embed {path.parent.name}")
                words.update(start + path.parent.name + end for start in "\"'/" for end in "\"'")
                words.update(f"{quote}{path.parent.name}/" for quote in "\"'`")
    sources = (project.root / name for name in project.names if language_of(name))
    files = Files(project.change.workspace, project.change.drafted)
    return files.containing((path for path in sources if path.name not in _READS_FOR_PACKAGING), words)


def may_hold_doctests(project: Project, path: Path) -> bool:
    """Tells whether pytest is set to run the examples in documents, and this one has some."""
    if ">>>" not in (project.read(path) or ""):
        return False
    settings = (folder / name for folder in project.upwards(path.parent) for name in _PYTEST_SETTINGS)
    return any("--doctest-glob" in (project.read(each) or "") for each in settings)

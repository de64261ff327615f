"""The walk leaves out what git does."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_agent.workspace.ignores import Ignores
from lsp_agent.workspace.workspace import Workspace

NAMES = ["a.log", "b.py", "out/a.log", "out/b.py", "src/a.log", "src/b.py", "src/out/b.py", "src/deep/b.py", "[x]/out"]
PATTERNS = [
    "*.log",
    "*.py",
    "*",
    "*/",
    "out",
    "out/",
    "/out",
    "src/*.py",
    "**/out",
    "out/**",
    "src/**/b.py",
    "/*.py",
    "deep",
    "**",
    "/*",
    "src/*",
    "**/",
    "src/**/",
    "**/*",
    "b.py  ",
    "[ab].*",
    "\\[x\\]",
    "src/",
    "[",
]
RULES = st.lists(st.tuples(st.sampled_from(["", "", "!"]), st.sampled_from(PATTERNS)).map("".join), max_size=5)


@settings(max_examples=100)
@given(RULES, RULES)
def test_the_walk_agrees_with_git(project, top, inner):
    if not (project.root / ".git").exists():
        project.write(dict.fromkeys(NAMES, "")).git("init", "-q")
    project.write({".gitignore": "\n".join(top), "src/.gitignore": "\n".join(inner)})
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=project.root, text=True)
    ignores = Ignores(Workspace(project.root), project.root, hidden=False)
    walked = {scan.prefix + name for scan in ignores.walk() for name in scan.files}
    assert walked == set(listed.split()) & set(NAMES)
    assert walked == {name for name in NAMES if not ignores.hides(project.root / name)}

import asyncio
import importlib.util
import shutil
import sys
import venv
from pathlib import Path

import pytest

from lsp_agent.checks.backend import Change
from lsp_agent.checks.backends.tests.backend import TestBackend as Backend
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.support.project import require
from tests.support.shadows import open_shadows


class Bench:
    """A trusted project whose tests are run on drafts, with no checker and no model."""

    def __init__(self, project, kind):
        self.project, self.root, self.kind = project, project.root, kind
        self.workspace = Workspace(project.root, trusted=True)
        self.progress = []

    def write(self, files):
        self.project.write({".gitignore": ".venv\nnode_modules\ntarget\ndist\n__pycache__\n", **files})

    def view(self, edits):
        """Each edit is a file's new text, a pair of an old and a new part, or None to delete it."""
        draft = {}
        for name, edit in edits.items():
            base = self.workspace.read(self.root / name)
            assert not isinstance(edit, tuple) or edit[0] in base
            text = base.replace(*edit) if isinstance(edit, tuple) else edit
            draft[self.root / name] = FileDraft.between(self.root / name, base, text)
        return View(self.workspace, draft)

    def verdicts(self, *drafts, first=None, **settings):
        """Checks each draft in turn, in one shadow. `first` is given the backend before that."""
        settings = Settings(**{"shadow": self.kind, "allow": ("Tests",), "test_timeout": 300, **settings})

        async def main():
            async with open_shadows(self.workspace, self.kind) as shadows:
                backend = Backend(lambda workspace: shadows.get("tests", workspace))
                if first:
                    await first(backend)
                changes = (
                    Change.of(self.view(each), self.workspace, settings, self.progress.append) for each in drafts
                )
                reports = [await backend.check(change) for change in changes]
            return [Verdict().concluded(report.gaps, report.tests) for report in reports]

        before = self.project.git("status", "--porcelain", "--ignored")
        verdicts = asyncio.run(main())
        assert self.project.git("status", "--porcelain", "--ignored") == before
        return verdicts

    def verdict(self, edits, **settings):
        return self.verdicts(edits, **settings)[0]

    def with_python(self, *, editable="src", pytest=True):
        """Makes `.venv`, and returns its site-packages."""
        venv.create(self.root / ".venv", symlinks=True)
        packages = self.root / ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py") if pytest else ():
            origin = Path(importlib.util.find_spec(name).origin)
            if origin.name == "__init__.py":
                shutil.copytree(origin.parent, packages / name)
            else:
                shutil.copy(origin, packages)
        for metadata in origin.parent.glob("pluggy-*.dist-info") if pytest else ():
            shutil.copytree(metadata, packages / metadata.name)
        if editable:
            (packages / "project.pth").write_text(f"{self.root / editable}\n")
        return packages

    def with_node_modules(self, program):
        """The folder itself is the project's own, because runners keep caches there. The packages are links."""
        modules = self.root / "node_modules"
        modules.mkdir()
        for entry in Path(require(program)).parent.parent.iterdir():
            if entry.name == ".bin" or not entry.name.startswith("."):
                (modules / entry.name).symlink_to(entry)


def _bench(project, kind):
    if kind == "overlay":
        require("bwrap")
    project.git("init", "-q")
    return Bench(project, kind)


@pytest.fixture(params=["overlay", "copy"])
def bench(request, project):
    return _bench(project, request.param)


@pytest.fixture
def copy_bench(project):
    """For what does not depend on the kind of shadow."""
    return _bench(project, "copy")

"""A real file system that is full or read-only: a small one in memory, mounted where only this test sees it."""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from lsp_agent.errors import AgentError
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.workspace import Workspace

PAGE, PAGES = 4096, 200
BEFORE = {"a": "1\n" * PAGE, "b": "2\n" * PAGE}
AFTER = {"a": "one\n" + "1\n" * PAGE, "d/c": "3\n" * PAGE}


@pytest.mark.parametrize("small", ["project", "state", "both"])
def test_a_write_that_fails_changes_nothing_and_works_later(project, small):
    apart = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*apart, "mount", "-t", "tmpfs", "none", project.home], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system gives no private mounts")
    command = [*apart, sys.executable, __file__, small, project.home]
    done = subprocess.run(command, env=project.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def tree(root):
    return {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*") if path.is_file()}


def proposed(project_place, state_place):
    root = Path(tempfile.mkdtemp(dir=project_place))
    os.environ["LSP_AGENT_HOME"] = tempfile.mkdtemp(dir=state_place)
    for name, text in BEFORE.items():
        (root / name).write_text(text)
    draft = {root / n: FileDraft.between(root / n, BEFORE.get(n), AFTER.get(n)) for n in BEFORE | AFTER}
    review = Review(Workspace(root))
    review.proposals.save(Proposal.of("p", "Change", draft, Verdict()))
    return review


async def survives(review, spoil, mend):
    """Whether the accept failed."""
    root = review.workspace.root
    spoil()
    with suppress(AgentError, OSError):
        await review.accept("p")
    if failed := tree(root) != AFTER:
        assert tree(root) == BEFORE
    mend()
    if failed:
        await review.accept("p")
    await review.undo()
    assert tree(root) == BEFORE
    return failed


async def main(which, scratch):
    small = Path(tempfile.mkdtemp(dir=scratch))
    places = {"project": (small, scratch), "state": (scratch, small), "both": (small, small)}[which]

    def mount(options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", small], check=True)

    def fill(free):
        (small / "filler").write_bytes(bytes(PAGE * (os.statvfs(small).f_bavail - free)))

    for free in range(PAGES):
        mount(f"size={PAGE * PAGES}")
        if not await survives(proposed(*places), partial(fill, free), (small / "filler").unlink):
            break
    assert free > 2
    assert await survives(proposed(*places), lambda: mount("remount,ro"), lambda: mount("remount,rw"))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

"""Edits, commands, typing and saves in any order: the files change only at an accept, and undo restores them."""

import asyncio
import os
import random
import stat
from contextlib import aclosing

import pytest

from lsp_agent.errors import AgentError
from lsp_agent.service.review import Reviews
from lsp_agent.workspace.view import View
from tests.tools.shell.driver import Driver

NAMES = ("a.txt", "b.txt", "d/c.txt", "d/e/f.txt")
ROWS = 30
COMMANDS = (
    "sed -i '{row}s/.*/{word}/' {name}",
    "echo {word} >> {name}",
    "rm {name}",
    "mkdir -p new && cp {name} new/{word}.txt",
    "mv {name} {word}.txt",
    "chmod +x {name}",
    "printf '\\0{word}' > {word}.bin",
    "ln -s {name} {word}.link",
    "rm -r d/e",
    "mkdir -p build && cp {name} build",
)
LIST_ALL = "sh list.sh"
LISTER = "find . -name '*.txt' ! -path './build/*' | sort | while read -r f; do echo $f $(cat $f); done\n"


def snapshot(root):
    """Every file's content and mode, and every link's target."""
    return {
        path.relative_to(root).as_posix(): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def listing(view):
    """What `LISTER` should print."""
    root = view.workspace.root
    paths = sorted({*root.rglob("*.txt"), *view.draft, *view.workspace.buffers}, key=str)
    texts = {path: view.find(path) for path in paths if path.suffix == ".txt"}
    return [f"./{path.relative_to(root)} {' '.join(text.split())}" for path, text in texts.items() if text is not None]


@pytest.mark.parametrize("seed", range(2))
def test_any_mix(project, kind, seed):
    project.write({name: "".join(f"{name[-5]}{row}\n" for row in range(ROWS)) for name in NAMES})
    project.write({".gitignore": "build\n", "list.sh": LISTER}).cli("trust")
    asyncio.run(mix(project, kind, random.Random(f"{seed}{kind}")))


async def mix(project, kind, chance):
    async with aclosing(project.session(mode="default", shadow=kind)) as session:
        tool, reviews, workspace = Driver(project, session, "No"), Reviews(session), session.workspace
        expected = snapshot(project.root)

        def view():
            proposal = reviews.find(tool.conversation)
            return proposal.view(workspace) if proposal else View(workspace)

        def save(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(workspace.buffers.pop(path))

        for step in range(12):
            name, row, word = chance.choice(NAMES), chance.randrange(ROWS), f"word{step}"
            path, action = project.root / name, chance.choice(["edit", "command", "command", "type", "save"])
            if action == "edit":
                await tool("Edit", file_path=name, old_string=f"{name[-5]}{row}\n", new_string=f"{word}\n")
            elif action == "command":
                await tool("Bash", command=chance.choice(COMMANDS).format(name=name, row=row + 1, word=word))
            else:
                workspace.buffers[path] = workspace.read(path).replace(f"{name[-5]}{row}\n", f"typed{step}\n")
                if action == "save":
                    save(path)
                    expected[name] = path.read_bytes(), expected[name][1]
            seen = await tool("Bash", command=LIST_ALL)
            assert seen.splitlines() == [*listing(view()), "[Exit status 0.]"]
            assert snapshot(project.root) == expected

        for path in list(workspace.buffers):
            save(path)
        before, drafted = snapshot(project.root), view()
        if conflicts := [hunk.id for file in drafted.files().values() for hunk in file.hunks if hunk.conflict]:
            with pytest.raises(AgentError):
                await reviews.accept(None)
            assert snapshot(project.root) == before
            await reviews.reject(None, conflicts)
        wanted = listing(view())
        await reviews.accept(None)
        assert listing(View(workspace)) == wanted and snapshot(project.root) != before
        await reviews.undo()
        assert snapshot(project.root) == before
        assert tool.frontend.questions == []

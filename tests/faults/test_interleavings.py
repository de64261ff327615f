"""Typing, agent edits, outside changes, partial accepts and undo, in a random order and overlapping in time.

Every word says where it belongs. `L7` is in line 7 of a file as it began, and `T3é😀` was typed or came from outside.
The agent adds `A4@7` to the line of `L7`, or `A4>7` on a new line after it.
"""

import asyncio
import itertools
import os
import re
import shutil
from collections import Counter
from random import Random

import pytest

from lsp_agent import storage
from lsp_agent.errors import AgentError
from lsp_agent.server.buffers.edits import BufferEditor
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.faults.campaign import count
from tests.faults.simulation import EDITORS, InstantLoop, SimulatedEditor, read

STEPS, LINES = 25, 14
RARE_SEEDS = (1134, 1140, 1379)  # an undo could put back a line that is there already, with typing on it
WORD = re.compile(r"pass|L\d+|T\d+é😀|A\d+[@>]\d+")


class Story:
    def __init__(self, root, traits, seed, tally):
        self.random = random = Random(seed)
        self.tally, self.numbers = tally, itertools.count()
        self.editor = SimulatedEditor(traits, random)
        self.workspace = Workspace(root, buffers=self.editor.documents.buffers)
        self.review = Review(self.workspace, BufferEditor(self.editor.client, self.editor.documents))
        self.paths = [root / name for name in ("a.x", "b c.y", "é.z")]
        self.typed = {path: set() for path in self.paths}
        self.removable = {path: set() for path in self.paths}  # lines that the agent has proposed to remove
        self.doomed, self.tasks = set(), []
        for path in self.paths:
            text = "".join(f"L{n}\n" + random.choice(["", "", "\n", "pass\n", "\n\n"]) for n in range(LINES))
            text = text.rstrip("\n") + random.choice(["\n", "\n", ""])
            path.write_bytes(text.replace("\n", random.choice(["\n", "\r\n"])).encode())

    async def play(self):
        for path in self.random.sample(self.paths, 2):
            self.editor.open(path)
        steps = {self.type: 8, self.propose: 3, self.accept: 4, self.undo: 2, self.outside: 1, self.open_or_close: 1}
        for step in [self.propose, *self.random.choices([*steps, self.editor.save], [*steps.values(), 1], k=STEPS)]:
            if (path := self.random.choice(self.paths)).exists():
                step(path)
            await asyncio.sleep(self.random.choice([0.001, 0.02, 0.02, 0.3]))
            for each in self.paths:
                self.editor.reload(each)
        await asyncio.gather(*self.tasks)
        self.editor.flush()
        self.tally["overtaken"] += self.editor.overtaken
        for path in self.paths:
            self.check(path)

    def with_typing(self, path, text):
        self.typed[path].add(word := f"T{next(self.numbers)}é😀")
        newline = "\r\n" if "\r" in text else "\n"
        at = self.random.choice([found.start() for found in re.finditer(r"(?m)^| |(?<!\r)\r?$", text)])
        return text[:at] + self.random.choice([f" {word} ", f" {word}{newline}"]) + text[at:]

    def type(self, path):
        if path in self.editor.buffers:
            self.editor.change(path, self.with_typing(path, self.editor.buffers[path]))

    def outside(self, path):
        self.editor.reload(path)
        if not self.editor.is_modified(path):
            path.write_bytes(self.with_typing(path, read(path)).encode())
            self.editor.reload(path)

    def open_or_close(self, path):
        if path not in self.editor.buffers:
            self.editor.open(path)
        elif all(task.done() for task in self.tasks):
            self.editor.save(path)
            self.editor.close(path)

    def propose(self, _):
        async def task():
            view = View(self.workspace)
            await view.edit(lambda stage: [self.agent_edit(stage, path) for path in self.random.sample(self.paths, 2)])
            self.review.proposals.save(Proposal.of(f"p{next(self.numbers)}", "Change", view.draft, Verdict()))

        self.start("propose", task())

    def agent_edit(self, stage, path):
        text = stage.read(path)
        if self.random.random() < 0.03 and not self.typed[path]:
            self.doomed.add(path)
            return stage.delete(path)
        lines = text.replace("\r", "").split("\n")
        rows = [(row, found[1]) for row, line in enumerate(lines) if (found := re.search(r"L(\d+)", line))]
        for row, n in sorted(self.random.sample(rows, min(len(rows), 2)), reverse=True):
            word, kind = f"A{next(self.numbers)}", self.random.randrange(3)
            if kind == 0 and lines[row] == f"L{n}":
                self.removable[path].add(lines.pop(row))
            elif kind == 1:
                lines[row + 1 : row + 1] = [*self.random.choice([[], [""], ["pass", ""]]), f"{word}>{n}"]
            else:
                lines[row] = lines[row].replace(f"L{n}", f"L{n} {word}@{n}")
        return stage.write(path, with_endings_of(text, "\n".join(lines)))

    def accept(self, _):
        if pending := sorted(self.review.proposals.pending(), key=lambda proposal: proposal.id):
            proposal = self.random.choice(pending)
            ids = [hunk.id for file in proposal.files.values() for hunk in file.hunks]
            chosen = self.random.choice([None, self.random.sample(ids, self.random.randint(1, len(ids)))])
            self.start("accept", self.review.accept(proposal.id, chosen))

    def undo(self, _):
        self.start("undo", self.review.undo())

    def start(self, name, work):
        async def command():
            try:
                await work
                self.tally[name] += 1
            except AgentError:
                self.tally["refused"] += 1

        self.editor.flush()  # a command comes after the changes that were made before it
        self.tasks.append(asyncio.create_task(command()))

    def check(self, path):
        text = self.editor.text(path)
        if text is None:
            assert path in self.doomed
        words = (text or "").split()
        copies = [read(copy) for copy in storage.home("state").glob(f"overwritten/*{path.suffix}")]
        kept = {*words, *" ".join(copies).split()}
        self.tally["copied"] += bool(copies)
        assert not copies or path in self.doomed or self.editor.traits.stale == "applies"
        assert self.typed[path] <= kept, "typing was lost"
        if copies or text is None:
            return
        assert all(map(WORD.fullmatch, words)), "words were torn or run together"
        assert all(times == 1 for word, times in Counter(words).items() if word != "pass"), "a hunk was applied twice"
        assert {f"L{n}" for n in range(LINES)} - kept <= self.removable[path], "a line was lost"
        places = [int(re.split("[L@>]", word)[-1]) for word in words if word[0] in "LA"]
        places = [n for n in places if f"L{n}" not in self.removable[path]]  # undo may put one back on either side
        assert places == sorted(places), "a hunk is in the wrong place"


@pytest.mark.parametrize("traits", EDITORS, ids=lambda traits: traits.name)
def test_no_typing_is_lost_and_no_hunk_is_misplaced(project, monkeypatch, traits):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    tally, failures = Counter(), []
    for seed in sorted({*range(count(50, 10_000 // len(EDITORS))), *RARE_SEEDS}):
        story = Story(project.root, traits, seed, tally)
        with asyncio.Runner(loop_factory=InstantLoop) as runner:
            runner.get_loop().shutdown_default_executor = lambda *_: asyncio.sleep(0)
            runner.get_loop().set_exception_handler(lambda _, context: failures.append(str(context)))
            try:
                runner.run(story.play())
            except Exception as error:
                failures.append(f"seed {seed}: {error!r}".partition("\\n")[0])
        shutil.rmtree(storage.home("state"), ignore_errors=True)
    print(traits.name, dict(tally))
    assert not failures, "\n".join(failures)
    assert tally["accept"] and tally["undo"] and tally["refused"]


@pytest.mark.parametrize("traits", EDITORS[:3], ids=lambda traits: traits.name)
def test_typing_that_overtakes_a_deletion_is_kept_in_a_copy(project, traits):
    async def main():
        editor, path = SimulatedEditor(traits, Random(0)), project.write({"f": "old\n"}).root / "f"
        editor.open(path)
        editor.flush()
        editor.change(path, "old\ntyped\n")
        await BufferEditor(editor.client, editor.documents).edit({path: FileDraft.between(path, "old\n", None)}, "")

    asyncio.run(main())
    assert [read(copy) for copy in storage.home("state").glob("overwritten/*")] == ["old\ntyped\n"]

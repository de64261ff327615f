"""`run`, and `approve` and `deny`, which go on with a run that waits."""

import os
import sys
from argparse import Namespace
from dataclasses import replace

from lsp_agent.agent.events import NO, YES, Frontend, Result
from lsp_agent.agent.loop import Loop
from lsp_agent.agent.session import Session
from lsp_agent.agent.task import Force, Task, title_of
from lsp_agent.agent.turn import Turn
from lsp_agent.cli.display.output import Plain, note
from lsp_agent.cli.main import DONE
from lsp_agent.cli.stdin import has_piped_input, read_stdin
from lsp_agent.cli.task_runner import carry_out
from lsp_agent.cli.wiring import resumed, with_session
from lsp_agent.conversation.history import History
from lsp_agent.conversation.journal import Journal, journal_path, read_records
from lsp_agent.conversation.store import workspace_of
from lsp_agent.errors import UsageError
from lsp_agent.text.lines import fenced
from lsp_agent.workspace.workspace import Workspace


def run(arguments: Namespace) -> int:
    prompt = read_stdin() if arguments.prompt == "-" else arguments.prompt
    if not prompt.strip():
        raise UsageError("The prompt is empty. Say what to do.")
    if "-" not in (arguments.prompt, *(arguments.attach or ())) and has_piped_input():
        note("The input that was piped in is not read. To send it with the prompt, add `--attach -`.")
    if arguments.dry_run:
        return with_session(arguments, lambda session: _show_request(session, _task(arguments, prompt, session)))

    async def work(session: Session, frontend: Frontend) -> Result:
        watched = sys.stdin.isatty() and sys.stdout.isatty() and not arguments.json
        if arguments.verify and not watched and session.settings.mode not in ("accept-edits", "bypass"):
            raise UsageError("--verify runs its command on the files, so it needs --apply where nobody can agree.")
        if session.settings.on_ask == "wait" and not session.settings.save:
            raise UsageError("--on-ask wait saves the turn for later, so it cannot go with --no-save. Drop one.")
        return await session.run(_task(arguments, prompt, session), frontend)

    return carry_out(arguments, work)


def approve(arguments: Namespace) -> int:
    return _answer(arguments, arguments.answer or YES)


def deny(arguments: Namespace) -> int:
    return _answer(arguments, f"{NO}: {arguments.reason}")


def _task(arguments: Namespace, prompt: str, session: Session) -> Task:
    force = Force(arguments.force_tool) if arguments.force_tool else None
    names = arguments.attach or ()
    files = tuple(session.workspace.resolve(name) for name in names if name != "-")
    return Task(
        f"{prompt}\n\nStandard input:\n{fenced(read_stdin())}" if "-" in names else prompt,
        title_of(prompt),
        resumed(arguments, session),
        said=prompt,
        attachments=files,
        verify=arguments.verify,
        force=force,
        name=arguments.name,
    )


async def _show_request(session: Session, task: Task) -> int:
    output = Plain()
    model = await session.model(output)
    earlier = session.records(task.conversation) if task.conversation else ()
    turn = Turn(session, Journal(task.conversation or "dry-run", None, earlier), output, task.title, scratch=True)
    if pending := session.proposals.find(turn.journal.id):
        turn.view.draft = pending.view(session.workspace).draft
    await Loop(replace(task, verify=None), model, turn).prepare()
    sys.stdout.buffer.write(model.body(turn.journal.history.request()) + b"\n")
    return DONE


def _answer(arguments: Namespace, answer: str) -> int:
    """From any folder, and with the flags that the run had."""
    root = workspace_of(arguments.id)
    if root is None:
        raise UsageError(f"There is no conversation {arguments.id}.")
    os.chdir(root)
    history = History(read_records(journal_path(Workspace(root).state, arguments.id)))
    if not (history.waiting and history.turn):
        raise UsageError(f"Conversation {arguments.id} is not waiting for an answer.")
    arguments, call = Namespace(**{**history.turn.flags, **vars(arguments)}), history.waiting.call_id
    return carry_out(arguments, lambda session, frontend: session.answer(arguments.id, call, answer, frontend))

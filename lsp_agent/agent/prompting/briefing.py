"""The start of a turn: the request's prefix, and the user's message with all that comes with it."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.instructions.instructions import nearer_instructions, standing_instructions
from lsp_agent.agent.instructions.profiles import profile_files
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.agent.prompting import prompts
from lsp_agent.agent.prompting.attachments import attached, mentioned
from lsp_agent.agent.prompting.feedback import review_feedback
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Pinned, Prefix
from lsp_agent.errors import Refusal
from lsp_agent.index.context import file_names, outline, signatures_used
from lsp_agent.models.messages import Attachment, Model, Notice, UserMessage
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.storage import digest

# In characters. A slow or small model gets a quarter, and a small one gets file names in place of the outline.
_SIGNATURES_BUDGET, _OUTLINE_BUDGET = 2000, 2000


async def brief(task: Task, turn: Turn, model: Model, failure: str = "") -> None:
    """Journals the start of a turn and its first message. `failure` is what the command to verify printed."""
    session, journal, consent = turn.session, turn.journal, Consent(turn)
    files = await _files(task, turn, consent)
    first = journal.history.prefix is None
    await turn.begin(task.title, task.said, model.name, task.verify, model.window)
    if prefix := await _new_prefix(task, turn, model):
        journal.append(prefix)
    await _pin_named_skill(task, turn)
    offered = turn.draft.take_last_offer()
    prepared = [
        review_feedback(offered, turn.view) if offered else "",
        await _surroundings(task, turn, model, consent.withholds, first=first),
    ]
    quoted = [await turn.for_model(file) for file in files if isinstance(file, str)]
    advice = prompts.READ_FIRST if first and not task.quick and needs_reminders(turn, model) else ""
    text = "\n\n".join(filter(None, [*prepared, *_reminders(task, turn), task.prompt, *quoted, failure, advice]))
    media = tuple(file for file in files if isinstance(file, Attachment))
    journal.append(UserMessage(await session.resource(Secrets).mask(text), media))


async def _new_prefix(task: Task, turn: Turn, model: Model) -> Prefix | None:
    """Returns a new system prompt and tool list, or None if the stored ones still do.

    They stay, for the provider's cache, unless they lack a tool or the instructions have changed. A tool that is no
    longer allowed is refused at the gate.
    """
    stored, catalogue, skills = turn.journal.history.prefix, turn.scope.catalogue, turn.session.resource(Skills)
    quick = task.quick and (not stored or stored.quick)  # after an open task, a quick action keeps its kind of prefix
    standing = ""
    if not (quick and model.reads_slowly):
        standing = standing_instructions(turn.view, Consent(turn).withholds, 0 if quick else model.window)
    listed = "" if quick else prompts.skill_list(skills.all().values())
    made_from = digest(standing, listed)
    if stored and stored.instructions == made_from and (task.quick or _has_tools(stored, catalogue.core)):
        return None
    if quick:
        prefix = prompts.quick_prefix(catalogue, await turn.for_model(standing), with_tools=not model.reads_slowly)
        return replace(prefix, instructions=made_from)
    for problem in skills.new_problems(turn.session.tools.everything.names):
        turn.frontend.emit(Notice(problem))
    listed = listed if "Skill" in catalogue.names else ""
    profiles = profile_files(turn.session.workspace.root) if "Agent" in catalogue.names else {}
    instructions = await turn.for_model("\n\n".join(filter(None, [standing, listed, prompts.profile_list(profiles)])))
    prefix = prompts.open_prefix(turn.view.workspace, catalogue.promoted(["Skill"] if listed else []), instructions)
    return replace(prefix, instructions=made_from)


def _has_tools(prefix: Prefix, tools: Iterable[str]) -> bool:
    return not prefix.quick and set(tools) <= {spec.name for spec in prefix.tools}


async def _pin_named_skill(task: Task, turn: Turn) -> None:
    """Makes a skill that the user started as `/NAME` outlast compaction. A command is for one turn only."""
    named = task.said.startswith("/") and task.prompt != task.said
    skill = turn.session.resource(Skills).all().get(task.said.split()[0][1:]) if named else None
    if skill and skill.folder:
        text = await turn.for_model(task.prompt)
        turn.journal.append(Pinned(f"The skill {skill.name}", text, f"Read {skill.file} again if you still need it."))


def needs_reminders(turn: Turn, model: Model) -> bool:
    """Says whether this is a small model that may edit. Unless it is reminded, it answers with code instead."""
    return model.is_small and not turn.scope.planning and "Edit" in turn.scope.catalogue.names


def _reminders(task: Task, turn: Turn) -> Iterator[str]:
    settings, told = turn.session.settings, turn.conversation.instructed
    if focus := task.focus or task.quick:
        yield nearer_instructions(turn.view, [focus.path], told, Consent(turn).withholds)
    if turn.scope.planning and not turn.scope.read_only:
        yield prompts.READ_ONLY
    if "pyuv" in (*settings.tools, *settings.ask_tools, task.force and task.force.tool):
        yield prompts.WITH_UV
    if settings.programs and not task.quick:
        yield f"The commands that Program may run: {json.dumps(settings.programs)}"


async def _files(task: Task, turn: Turn, consent: Consent) -> list[str | Attachment]:
    """Reads the task's attachments and `@path` mentions.

    A prompt may quote other people's words, so a path in it is read only where `Read` could.
    """
    files = [given if isinstance(given, Attachment) else attached(given, turn.view) for given in task.attachments]
    for name, rows in mentioned(task.said, turn.view):
        try:
            await consent.permit("Read", Effects(name, reads=[name]))
            files.append(attached(turn.view.workspace.resolve(name), turn.view, rows))
        except Refusal:
            turn.frontend.emit(
                Notice(f"@{name} is not attached: reading it needs permission. Use `--attach` or an allow rule.")
            )
    return files


async def _surroundings(task: Task, turn: Turn, model: Model, withheld: Callable[[Path], bool], *, first: bool) -> str:
    index, parts = turn.draft.checkout.index, []
    explores = first and not task.quick and turn.scope.catalogue.names
    if explores and model.is_small:  # a small model invents a project sooner than look for one
        parts.append(("Files in the project", await file_names(turn.view, task.prompt, _OUTLINE_BUDGET // 4, withheld)))
    elif explores:
        parts.append(
            ("An outline of the project", await outline(index, turn.view, task.prompt, _OUTLINE_BUDGET, withheld))
        )
    if focus := task.focus or task.quick:
        budget = _SIGNATURES_BUDGET // (4 if model.reads_slowly else 1)
        parts.append(
            ("The code below uses", await signatures_used(index, turn.view, focus.path, focus.rows, budget, withheld))
        )
    return "\n\n".join(f"{label}:\n{text}" for label, text in parts if text)

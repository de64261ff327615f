"""Lines that start with `!`: the toolbox, functions for the model to write, and the user's own shell commands."""

import re

from msgspec.structs import replace

from lsp_agent.agent.events import Result
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Force, Task, title_of
from lsp_agent.errors import UsageError
from lsp_agent.service.chat.chat import Chat
from lsp_agent.tools.catalogue import SHORT_NAMES
from lsp_agent.tools.common import SHELL

_TOOL = re.compile(r"""!(?P<sign>[-?]?)(?:'(?P<program>[^']+)'|(?P<name>[\w-]+))(?:\s+(?P<prompt>.+))?""", re.DOTALL)
_FUNCTION = re.compile(r"""!fn-(py|sh|pyuv)(?:\(\s*name\s*=\s*["']?(\w+)["']?\s*\))?\s+(.+)""", re.DOTALL)
_TOOL_LISTS = ("tools", "ask_tools", "disallowed_tools")
_BOX = (*_TOOL_LISTS, "programs")  # the settings that make up the toolbox


def status(session: Session) -> str:
    """Describes the toolbox in a few words, for a prompt."""
    settings = session.settings
    parts = [
        *(name for name in settings.tools if name not in settings.ask_tools),
        *(f"?{name}" for name in settings.ask_tools),
        *(f"'{program}'" for program in settings.programs),
        *(f"-{name}" for name in settings.disallowed_tools),
    ]
    if not settings.is_agentic:
        parts.append("agentic:off")
    return " ".join(dict.fromkeys(parts))


async def run_line(chat: Chat, line: str, task: Task) -> str | Result:
    """Does what a line that starts with `!` says."""
    session = chat.session
    if line == "!clear":
        session.config.override(**{key: [] for key in _BOX})
        return _shown(session)
    if function := _FUNCTION.fullmatch(line):
        return await _write_function(chat, task, *function.groups())
    if line.startswith("!fn-"):
        raise UsageError('Say what the function should do, as in: !fn-py(name="sqrt") the square root')
    found = _TOOL.fullmatch(line)
    # Tools' own names count only in their own case: `!grep` and `!python` are programs.
    if found and (found["program"] or found["name"] in (*SHORT_NAMES, *session.tools.everything.names)):
        return await _use_box(chat, task, found["sign"], found["name"] or "Program", found["program"], found["prompt"])
    if found and found["sign"]:
        session.tools.everything.meant([found["name"]])  # names the nearest, if there is one
        raise UsageError(f"There is no tool `{found['name']}`. The short names are {', '.join(SHORT_NAMES)}.")
    if not (command := line[2 if line.startswith("!!") else 1 :].strip()):
        raise UsageError("Give a shell command or a tool after the `!`.")
    return await chat.call(line, SHELL, {"command": command})


async def _use_box(
    chat: Chat, task: Task, sign: str, name: str, program: str | None, prompt: str | None
) -> str | Result:
    """`!x` adds the tool, `!?x` has it always ask, and `!-x` takes it away, or with a prompt uses it once."""
    session, meant = chat.session, chat.session.tools.everything.meant
    before = {key: list(session.config.overrides.get(key, ())) for key in _BOX}
    box = {key: [each for each in before[key] if meant([each]) != meant([name])] for key in _TOOL_LISTS}
    box["programs"] = [each for each in before["programs"] if each != program]
    if sign == "-" and not prompt:
        if not program:
            box["disallowed_tools"].append(name)
    else:
        box["programs" if program else "tools"].append(program or name)
        if sign == "?":
            box["ask_tools"].append(name)
        elif sign == "-":
            box["ask_tools"] = before["ask_tools"]
    session.config.override(**box)
    if not prompt:
        return _shown(session)
    force = Force(name, {"command": program} if program else {})
    try:
        return await chat.run(_for_prompt(task, prompt, force=force))
    finally:
        if sign == "-":
            session.config.override(**before)


async def _write_function(chat: Chat, task: Task, language: str, name: str | None, wish: str) -> Result:
    force = Force("SaveFunction", {"language": language, "name": name or ""})
    prompt = f"Write and save a {language} function of one argument: {wish}"
    return await chat.run(replace(_for_prompt(task, prompt, force=force), allow=("SaveFunction",)))


def _for_prompt(task: Task, prompt: str, *, force: Force) -> Task:
    """The task was made from the whole line, and may quote a selection after it."""
    return replace(task, prompt=prompt + task.prompt.removeprefix(task.said), title=title_of(prompt), force=force)


def _shown(session: Session) -> str:
    return f"Toolbox: `{status(session)}`" if status(session) else "The toolbox is empty."

"""The Skill tool."""

import asyncio
from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.instructions.skills import Skills
from lsp_agent.errors import Refusal
from lsp_agent.workspace.listing import list_files

_MOST_FILES = 50


class Arguments(msgspec.Struct):
    skill: str
    args: str = ""
    file: Annotated[str, msgspec.Meta(description="Another file of the skill to read")] = ""


@tool("Skill", effects=lambda args: Effects(f"{args.skill} {args.file}".rstrip(), alone=True))
async def skill(args: Arguments, context: AgentContext) -> str:
    """Loads a skill's instructions. Use one when its description fits the task."""
    skills = context.resource(Skills).all()
    found = skills.get(args.skill.removeprefix("/"))
    if found is None or not (found.for_model or args.file):
        offered = ", ".join(name for name, each in skills.items() if each.for_model)
        raise Refusal(f"There is no skill `{args.skill}`. The skills are: {offered or 'none'}.")
    if args.file:
        return await _file_of(found.folder or found.file, args.file, context)

    async def run(command: str) -> str:
        return (await context.invoke("Bash", {"command": command})).text

    text = await found.invoke(args.args).with_outputs(run)
    context.deny(found.deny)
    names = await list_files(context.view, found.folder) if found.folder else []
    others = [name for name in names if name != "SKILL.md"][:_MOST_FILES]
    if others:
        text += f"\n\nIts files: {', '.join(others)}"
    await context.pin(f"The skill {found.name}", text, "Load it again with Skill if you still need it.")
    return text


async def _file_of(folder: Path, name: str, context: Context) -> str:
    path = context.view.workspace.resolve(str(folder / name))
    is_its_own = path.is_relative_to(folder) and ".git" not in path.relative_to(folder).parts
    if not is_its_own or context.withholds(path):
        await context.permit(Effects(name, reads=[str(path)]))
    return await asyncio.to_thread(context.view.read, path)

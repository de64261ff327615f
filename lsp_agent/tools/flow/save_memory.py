from typing import Literal

import msgspec

from lsp_agent import storage
from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.agent.instructions.instructions import instructions_file, memory_file
from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.workspace.disk.files import Form, has_foreign_bytes, read_text


class Arguments(msgspec.Struct):
    fact: str
    scope: Literal["project", "user"] = "project"


def _effects(args: Arguments) -> Effects:
    return Effects(args.fact, acts=args.scope == "user", always_asks=args.scope == "user", alone=True)


@tool("SaveMemory", effects=_effects)
async def save_memory(args: Arguments, context: Context) -> str:
    """Saves a short fact that later conversations should know: about this project, or about the user in all."""
    if not args.fact.strip():
        raise Refusal("The fact is empty.")
    if args.scope == "user":
        text, form = read_text(memory_file()) or ("", Form())
        if has_foreign_bytes(text) and not args.fact.isascii():
            raise Refusal(f"{memory_file()} is not UTF-8, so only ASCII can be added to it. Have it converted.")
        storage.write_private(memory_file().resolve(), form.encode(_with_fact(text, args.fact)))
        return f"Saved in {memory_file()}."
    view, root = context.view, context.view.workspace.root
    name = str(instructions_file(view, root) or root / "AGENTS.md")
    await context.permit(Effects(args.fact, edits=[name]))
    path = view.workspace.resolve(name)
    await view.edit(lambda stage: stage.write(path, _with_fact(stage.find(path) or "", args.fact)))
    return f"Added to {view.workspace.name(path)} in the draft. It holds once the user accepts it."


def _with_fact(text: str, fact: str) -> str:
    lines = text.rstrip().splitlines()
    gap = ""
    if lines:
        gap = "\n" if lines[-1].startswith("- ") else "\n\n"
    return with_endings_of(text, f"{text.rstrip()}{gap}- {' '.join(fact.split())}\n")

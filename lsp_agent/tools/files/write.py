"""The Write tool."""

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.lines import count_of
from lsp_agent.tools.files.seen import all_of
from lsp_agent.workspace.disk.files import has_foreign_bytes
from lsp_agent.workspace.model_edits import vetted
from lsp_agent.workspace.view import Stage


class Arguments(msgspec.Struct):
    file_path: str
    content: str


@tool("Write", effects=lambda args: Effects(args.file_path, edits=[args.file_path]))
async def write(args: Arguments, context: Context) -> str:
    """Makes a file, and its folders, or replaces one that you have read whole. To change a part, use Edit."""
    path = context.view.resolve(args.file_path)

    def change(stage: Stage) -> str:
        text = args.content
        if args.file_path.endswith(("/", "\\")):
            raise Refusal(f"{args.file_path} names a folder. Write a file in it, and the folder is made.")
        if (old := stage.find(path)) and not old.isspace():
            if context.seen.get(path) != all_of(old):
                raise Refusal(f"You have not seen all of {args.file_path} as it is now. Read it first, or use Edit.")
            if has_foreign_bytes(old):
                raise Refusal(f"{args.file_path} is not UTF-8, and replacing it would lose characters. Use Edit.")
            if context.resource(Secrets).loses_any(old, text):
                raise Refusal(f"{args.file_path} holds a masked secret, which replacing the file would lose. Use Edit.")
            text = with_endings_of(old, text)
        text = vetted(path, old or "", text)
        stage.write(path, text)
        return text

    text = await context.view.edit(change)
    _, lines = context.seen[path] = all_of(text)
    return f"Wrote {count_of(lines, 'line')} to {args.file_path}."

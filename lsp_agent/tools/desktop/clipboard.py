import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.models.messages import Attachment
from lsp_agent.text.lines import count_of
from lsp_agent.tools.desktop.system_clipboard import read_clipboard, write_clipboard


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    text: str | None = None


def _effects(args: Arguments) -> Effects:
    """Has reading ask for permission too, since people copy passwords."""
    return Effects("read" if args.text is None else f"write {args.text}", acts=True)


@tool("Clipboard", effects=_effects)
async def clipboard(args: Arguments, context: Context) -> str:
    """Copies `text` to the user's clipboard. Without `text`, reads the text or image that is on it."""
    if args.text is not None:
        await write_clipboard(context.view.workspace, args.text)
        return f"Copied {count_of(len(args.text), 'character')}."
    held = await read_clipboard(context.view.workspace)
    if isinstance(held, Attachment):
        context.attachments.append(held)
        return "The clipboard's image is attached."
    return held or "The clipboard is empty."

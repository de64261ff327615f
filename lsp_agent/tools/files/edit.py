"""The Edit tool."""

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.diffs.diff import with_endings_of
from lsp_agent.text.edits.match import replace
from lsp_agent.text.lines import to_lf
from lsp_agent.tools.files.lookalikes import read_or_suggest
from lsp_agent.tools.files.seen import all_of
from lsp_agent.workspace.disk.files import has_foreign_bytes
from lsp_agent.workspace.model_edits import vetted
from lsp_agent.workspace.view import Stage


class Replacement(msgspec.Struct):
    """One of a list of edits."""

    old_string: str
    new_string: str
    replace_all: bool | None = None


class Arguments(msgspec.Struct):
    file_path: str
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool = False
    edits: tuple[Replacement, ...] = ()


def _effects(args: Arguments) -> Effects:
    # `old_string` is not written, and may quote a mask to take a secret out.
    written = [args.file_path, args.new_string or "", *(each.new_string for each in args.edits)]
    return Effects(args.file_path, edits=[args.file_path], written=written)


@tool("Edit", effects=_effects)
async def edit(args: Arguments, context: Context) -> str:
    """Replaces old_string with new_string in a file. old_string must match in one place only, unless replace_all is
    set. For several changes to one file, give edits instead: they apply in order, all or none."""
    path = context.view.resolve(args.file_path)
    replacements = _replacements(args)

    def change(stage: Stage) -> None:
        old = read_or_suggest(stage, path)
        text = to_lf(old)
        for number, each in enumerate(replacements, 1):
            everywhere = args.replace_all if each.replace_all is None else each.replace_all
            try:
                quoted = _unmasked(to_lf(each.old_string), text, context.resource(Secrets))
                text = replace(text, quoted, to_lf(each.new_string), everywhere=everywhere)
            except Refusal as refusal:
                which = ""
                if len(replacements) > 1:
                    which = f"Edit {number} of {len(replacements)} failed, so none was made. "
                if has_foreign_bytes(old) and not each.old_string.isascii():
                    which += f"{args.file_path} is not UTF-8, so quote only ASCII from it. "
                raise Refusal(f"{which}{refusal}") from None
        text = vetted(path, old, with_endings_of(old, text))
        if text == old:
            raise Refusal("The edit changes nothing: the new text is the same as the old.")
        stage.write(path, text)
        if path in context.seen and context.seen[path] == all_of(old):
            context.seen[path] = all_of(text)

    await context.view.edit(change)
    return f"Edited {args.file_path}."


def _unmasked(quoted: str, text: str, secrets: Secrets) -> str:
    meant = secrets.as_in(text, quoted) if secrets.holds_mask(quoted) else set()
    if len(meant) > 1:
        raise Refusal("The mask stands for several secrets. Quote more of the text around it.")
    return next(iter(meant), quoted)


def _replacements(args: Arguments) -> list[Replacement]:
    if args.edits and not (args.old_string or args.new_string):
        return list(args.edits)
    if args.old_string is None or args.new_string is None:
        raise Refusal("Give both old_string and new_string, or a list of edits.")
    return [Replacement(args.old_string, args.new_string), *args.edits]

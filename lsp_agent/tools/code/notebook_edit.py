from typing import Annotated, Literal

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.text import notebook
from lsp_agent.workspace.model_edits import require_whole_text
from lsp_agent.workspace.view import Stage


class Arguments(msgspec.Struct):
    notebook_path: str
    cell_id: Annotated[str, msgspec.Meta(description="As Read shows it")] | None = None
    new_source: str | None = None
    cell_type: Literal["code", "markdown", "raw"] | None = None
    edit_mode: Literal["replace", "insert", "delete"] = "replace"


@tool("NotebookEdit", effects=lambda args: Effects(args.notebook_path, edits=[args.notebook_path]))
async def notebook_edit(args: Arguments, context: Context) -> str:
    """Replaces the whole source of a cell in a Jupyter notebook, or inserts or deletes a cell. A new cell goes after
    cell_id, or first if there is none. Outputs are kept, and nothing is run."""
    path = context.view.workspace.resolve(args.notebook_path)

    def change(stage: Stage) -> str:
        old = stage.read(path)
        text, done = _edited(old, args)
        if text == old:
            raise Refusal("The edit changes nothing: the cell already has that source.")
        stage.write(path, text)
        if args.edit_mode != "replace" and any(cell.id == f"cell-{at}" for at, cell in enumerate(notebook.cells(text))):
            return f"{done} of {args.notebook_path}. The cells after it have been renumbered."
        return f"{done} of {args.notebook_path}."

    return await context.view.edit(change)


def _edited(text: str, args: Arguments) -> tuple[str, str]:
    if args.new_source is None and args.edit_mode != "delete":
        raise Refusal("Give the cell's text as new_source.")
    source = args.new_source or ""
    if args.edit_mode == "insert":
        at = notebook.position_of(text, args.cell_id) + 1 if args.cell_id else 0
        text = notebook.insert_cell(text, at, args.cell_type or "code", source)
        return text, f"Inserted cell {notebook.cells(text)[at].id}"
    if not args.cell_id:
        raise Refusal(f"Give the cell_id of the cell to {args.edit_mode}. Read shows the ids.")
    at = notebook.position_of(text, args.cell_id)
    if args.edit_mode == "delete":
        return notebook.delete_cell(text, at), f"Deleted cell {args.cell_id}"
    cell = notebook.cells(text)[at]
    require_whole_text(".py" if (args.cell_type or cell.type) == "code" else ".md", cell.source, source)
    return notebook.replace_cell(text, at, source, args.cell_type), f"Replaced cell {args.cell_id}"

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.agent.events import Todo, Todos


class Arguments(msgspec.Struct):
    todos: tuple[Todo, ...]


@tool("TodoWrite", effects=lambda _: Effects(alone=True))
async def todo_write(args: Arguments, context: Context) -> str:
    """Replaces the todo list that the user sees. Use it for work of several steps, and keep it up to date."""
    context.frontend.emit(Todos(args.todos))
    return f"{sum(todo.status == 'completed' for todo in args.todos)} of {len(args.todos)} done."

"""The TodoWrite tool."""

import msgspec

from lsp_agent.agent.calls.tool import Effects, tool
from lsp_agent.agent.events import Todo, Todos
from lsp_agent.agent.gate.context import AgentContext


class Arguments(msgspec.Struct):
    todos: tuple[Todo, ...]


@tool("TodoWrite", effects=lambda _: Effects(alone=True))
async def todo_write(args: Arguments, context: AgentContext) -> str:
    """Replaces the todo list that the user sees. Use it for work of several steps, and keep it up to date."""
    context.frontend.emit(Todos(args.todos))
    listed = "\n".join(f"- [{todo.status}] {todo.content}" for todo in args.todos)
    await context.pin("Your todo list", listed, "Write a shorter one.")
    return f"{sum(todo.status == 'completed' for todo in args.todos)} of {len(args.todos)} done."

"""Tools for subagents, peers, tasks and worktrees."""

from lsp_agent.agent.gate.context import AgentContext

TOOLS = {
    "Agent": "agent",
    "SendMessage": "messages:send_message",
    "ListPeers": "messages:list_peers",
    "Advisor": "advisor",
    "TaskCreate": "tasks:task_create",
    "TaskList": "tasks:task_list",
    "TaskGet": "tasks:task_get",
    "TaskUpdate": "tasks:task_update",
    "TaskOutput": "background:task_output",
    "TaskStop": "background:task_stop",
    "EnterWorktree": "worktrees:enter_worktree",
    "ExitWorktree": "worktrees:exit_worktree",
}


async def start(context: AgentContext) -> None:
    """Lets the user's other conversations reach this one, if it has a name."""
    if name := context.history.name:
        from lsp_agent.tools.teams.peers import Peers

        context.resource(Peers).join(context.conversation, name)

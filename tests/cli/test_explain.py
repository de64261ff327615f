import asyncio
from contextlib import aclosing

import pytest

from lsp_agent.agent.gate.consent import call_of
from lsp_agent.permissions.decide import decide
from lsp_agent.service.admin.permissions import meant_call
from lsp_agent.workspace.view import View

VERDICTS = {
    "allow": "LSP; LSP(hover a.py); LSP(rename a.py); CodebaseGraph(findReferences total); TodoWrite; CronList; Glob"
    "; TaskGet(1); Sleep(5); McpConfig(list); Artifact(list); SaveMemory(a fact); Agent(Look); SendMessage(Hello)",
    "ask": "LSP(hover /etc/hosts); NotebookEdit(/a.ipynb); CronDelete(1); McpConfig(remove a); SaveMemory(user a fact)"
    "; Artifact(delete a); ExitWorktree(remove); GenerateImage(a.png); WebSearch(news); Html(a); Clipboard"
    "; RefreshMcpTools(reconnect a); Python(1); mcp__a__b(c); pytest; Bash",
}


@pytest.mark.parametrize("verdict", VERDICTS)
def test_a_tool_is_explained_by_its_own_effects(project, verdict):
    async def verdicts(texts):
        async with aclosing(project.session()) as session:
            calls = {text: call_of(*meant_call(session, text), View(session.workspace)) for text in texts}
            return {text: decide(session.home.policy(), call).outcome for text, call in calls.items()}

    texts = VERDICTS[verdict].split("; ")
    assert asyncio.run(verdicts(texts)) == dict.fromkeys(texts, verdict)

from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.tools.codemode.machines import Machines
from lsp_agent.tools.codemode.protocol import Done, Failed
from lsp_agent.tools.codemode.script import Script
from lsp_agent.tools.codemode.services import Services
from lsp_agent.tools.codemode.state import States


class Arguments(msgspec.Struct):
    code: Annotated[str, msgspec.Meta(max_length=1_000_000)]
    seconds: Annotated[float, msgspec.Meta(gt=0, le=300, description="Limit on computing; waiting is free")] = 30


def _effects(args: Arguments) -> Effects:
    first, _, rest = args.code.strip().partition("\n")
    is_cut = rest or len(first) > 100
    return Effects(f"{first[:100]} …" if is_cut else first, alone=True)


@tool("Codemode", effects=_effects, limit=SHELL_LIMIT)
async def codemode(args: Arguments, context: AgentContext) -> str:
    """Runs JavaScript, as the body of an async function with no files, network, imports or timers. You get only what it
    prints, so await every async function. Globals: print(...values); await tools.NAME(arguments) gives the tool's text
    or throws, and Promise.all runs calls together; await view(NAME, arguments) also shows you the result's images;
    await findTools(names or words) gives [{name, description, parameters}], and with no argument every name; state, a
    JSON object kept for later scripts if this one succeeds; await classify(text, labels, question?) gives the label
    that a model picks; await generateImage(prompt, file_path, options?)."""
    conversation = context.conversation.id
    states, services = context.resource(States), Services(context)
    script = Script(services, args.seconds)
    before = states.read(conversation)
    try:
        outcome = await _run(script, args.code, before, context)
        await script.finish()
    finally:
        await script.cancel()
    lines = [*script.printed, *services.partial.values()]
    try:
        if isinstance(outcome, Failed):
            raise Refusal(outcome.error)
        if outcome.state != before:
            states.commit(conversation, outcome.state, save=context.settings.save)
    except Refusal as refusal:
        ending = f"The script failed, so `state` is as it was; calls that it made stand. {refusal}"
        raise Refusal("\n".join([*lines, ending])) from None
    return "\n".join(lines) or "[The script printed nothing.]"


async def _run(script: Script, code: str, state: str, context: AgentContext) -> Done | Failed:
    try:
        async with context.resource(Machines).lend() as machine:
            return await script.run(machine, code, state)
    except Refusal as refusal:
        return Failed(str(refusal))

"""The questions of a first run, in a terminal."""

import asyncio
import sys

from prompt_toolkit import PromptSession

from lsp_agent.service.admin.first_run import FirstRun, Provider
from lsp_agent.service.service import Service
from lsp_agent.text.terminal import escape_controls


async def ask_everything(service: Service) -> None:
    """Asks each question that is open, and saves each answer as it comes."""
    first_run = service.admin.first_run
    await _ask_for_model(first_run)
    await _ask_for_key(first_run)
    steps = first_run.steps()
    if not steps.trusted and await _agrees(steps.trust_question):
        first_run.trust(steps.trust_question)


async def _ask_for_model(first_run: FirstRun) -> None:
    if not (provider := await _pick(first_run.steps().providers)):
        return
    address = await _required("Its address, such as http://localhost:8080/v1: ") if provider.needs_address else None
    model = provider.name
    if provider.needs_id:
        model += "/" + await _required("The model's id: ")
    if provider.packages:
        if not await _agrees(f"It needs {', '.join(provider.packages)}. Install them in {sys.prefix}?"):
            return
        print("Installing…", flush=True)
    await first_run.choose_model(model, address)


async def _ask_for_key(first_run: FirstRun) -> None:
    if not (need := first_run.steps().key):
        return
    hint = {
        "set": "Enter keeps the one that is set",
        "missing": "Enter skips this",
        "optional": "Enter if it needs none",
    }
    if key := await _line(f"The API key for {need.address} ({hint[need.state]}): ", hidden=True):
        print(escape_controls(first_run.store_key(key)))


async def _pick(providers: list[Provider]) -> Provider | None:
    print("Which provider should do the work?")
    width = max(len(provider.name) for provider in providers)
    for number, provider in enumerate(providers, 1):
        print(escape_controls(f"{number:4}. {provider.name:{width}}  {provider.description}"))
    answers = {str(number): provider for number, provider in enumerate(providers, 1)}
    answers |= {provider.name.lower(): provider for provider in providers}
    while typed := (await _line("A number or a name (Enter skips this): ")).lower():
        if typed in answers:
            return answers[typed]
    return None


async def _agrees(question: str) -> bool:
    print(escape_controls(question))
    return (await _line("[y]es / [n]o ")).lower() in ("y", "yes")


async def _required(prompt: str) -> str:
    while not (typed := await _line(prompt)):
        pass
    return typed


async def _line(prompt: str, *, hidden: bool = False) -> str:
    """Reads a line. Ctrl-C and Ctrl-D end the program."""
    try:
        session: PromptSession[str] = PromptSession(interrupt_exception=EOFError)
        return (await session.prompt_async(escape_controls(prompt), is_password=hidden)).strip()
    except EOFError:
        raise asyncio.CancelledError from None

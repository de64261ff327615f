"""`run`, and `approve` and `deny`, which go on with a run that waits."""

import os
from argparse import Namespace

from lsp_agent.agent.questions import YES, written_no
from lsp_agent.cli.display.output import Plain
from lsp_agent.cli.exit_status import DONE
from lsp_agent.cli.stdin import read_piped_input, read_stdin
from lsp_agent.cli.task_runner import run_and_review
from lsp_agent.cli.wiring import resumed, with_service
from lsp_agent.errors import UsageError
from lsp_agent.service.conversations import find_waiting
from lsp_agent.service.requests.prompt import DryRun, Prompt, Reply
from lsp_agent.service.service import Service


def run(arguments: Namespace) -> int:
    """Does one task in the current folder."""
    prompt = read_stdin() if arguments.prompt == "-" else arguments.prompt
    if not prompt.strip():
        raise UsageError("The prompt is empty. Say what to do.")
    piped = None
    if "-" in (arguments.attach or ()):
        piped = read_stdin()
    elif arguments.prompt != "-":
        piped = read_piped_input()

    def request(service: Service) -> Prompt:
        return _prompt(arguments, prompt, piped, service)

    if arguments.dry_run:
        return with_service(arguments, lambda service: _show_request(service, request(service)))
    return run_and_review(arguments, request)


def approve(arguments: Namespace) -> int:
    """Says yes to a waiting conversation."""
    return _answer(arguments, arguments.answer or YES.label)


def deny(arguments: Namespace) -> int:
    """Says no to a waiting conversation."""
    return _answer(arguments, written_no(arguments.reason))


def _prompt(arguments: Namespace, text: str, piped: str | None, service: Service) -> Prompt:
    names = arguments.attach or ()
    return Prompt(
        text,
        conversation=resumed(arguments, service),
        attachments=tuple(service.workspace.resolve(name) for name in names if name != "-"),
        piped=piped,
        verify=arguments.verify,
        force_tool=arguments.force_tool,
        name=arguments.name,
    )


async def _show_request(service: Service, prompt: Prompt) -> int:
    print((await service.tasks.run(DryRun(prompt), Plain())).text)
    return DONE


def _answer(arguments: Namespace, answer: str) -> int:
    """Goes on from any folder, with the flags that the run had."""
    root, flags = find_waiting(arguments.id)
    os.chdir(root)
    return run_and_review(Namespace(**{**flags, **vars(arguments)}), lambda _: Reply(answer, conversation=arguments.id))

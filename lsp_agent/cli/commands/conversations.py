"""`conversations` and its actions."""

import sys
import time
from argparse import Namespace
from contextlib import aclosing

import msgspec

from lsp_agent.agent.summary import spending
from lsp_agent.cli.display.output import Plain, note
from lsp_agent.cli.exit_status import DONE
from lsp_agent.cli.wiring import open_service, with_service
from lsp_agent.service.service import Service
from lsp_agent.text.lines import count_of
from lsp_agent.text.terminal import escape_controls


def conversations(arguments: Namespace) -> int:
    """Lists the conversations, or acts on one."""

    async def command(service: Service) -> int:
        stored = service.conversations
        match arguments.action:
            case "rename":
                stored.rename(arguments.id, arguments.title)
            case "delete":
                stored.delete(arguments.id)
            case "export":
                text = stored.as_markdown(arguments.id)
                print(escape_controls(text) if sys.stdout.isatty() else text, end="")
            case "branch":
                print(stored.branch(arguments.id, arguments.turn))
            case "request":
                await _print_last_request(service, arguments.id)
            case _:
                _print_list(service, as_json=arguments.json)
        return DONE

    return with_service(arguments, command)


def _print_list(service: Service, *, as_json: bool) -> None:
    summaries = service.conversations.summaries()
    if as_json:
        print(msgspec.json.encode(summaries).decode())
        return
    if not summaries:
        note("There is no conversation in this folder.")
    for each in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.updated))
        details = "; ".join(filter(None, [count_of(each.turns, "turn"), each.status, spending(each.usage)]))
        print(escape_controls(f"{each.id}  {when}  {each.title}  [{details}]"))
        if each.question:
            print(escape_controls("  " + each.question.replace("\n", "\n  ")))


async def _print_last_request(service: Service, id: str) -> None:
    flags = Namespace(**service.conversations.flags_of_last_request(id))
    async with aclosing(open_service(flags)) as as_it_was:
        as_it_was.setup.reload()
        sys.stdout.buffer.write(await as_it_was.conversations.last_request(id, Plain()) + b"\n")

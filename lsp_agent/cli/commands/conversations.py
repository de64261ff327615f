"""`conversations` and its actions."""

import sys
import time
from argparse import Namespace

import msgspec

from lsp_agent.agent.session import Session
from lsp_agent.agent.summary import spending
from lsp_agent.cli.display.output import Plain, harmless, note
from lsp_agent.cli.main import DONE
from lsp_agent.cli.wiring import configuration, with_session
from lsp_agent.conversation.export import as_markdown
from lsp_agent.text.lines import count_of


def conversations(arguments: Namespace) -> int:
    async def command(session: Session) -> int:
        store = session.store
        match arguments.action:
            case "rename":
                store.rename(arguments.id, arguments.title)
            case "delete":
                store.delete(arguments.id)
            case "export":
                text = as_markdown(store.records(arguments.id))
                print(harmless(text) if sys.stdout.isatty() else text, end="")
            case "branch":
                print(store.branch(arguments.id, arguments.turn))
            case "request":
                await _print_last_request(session, arguments.id)
            case _:
                _print_list(session, as_json=arguments.json)
        return DONE

    return with_session(arguments, command)


def _print_list(session: Session, *, as_json: bool) -> None:
    summaries = session.store.summaries()
    if as_json:
        print(msgspec.json.encode(summaries).decode())
        return
    if not summaries:
        note("There is no conversation in this folder.")
    for each in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.updated))
        details = "; ".join(filter(None, [count_of(each.turns, "turn"), each.status, spending(each.usage)]))
        print(harmless(f"{each.id}  {when}  {each.title}  [{details}]"))
        if each.question:
            print(harmless("  " + each.question.replace("\n", "\n  ")))


async def _print_last_request(session: Session, id: str) -> None:
    history = session.store.last_request(id)
    assert history.turn
    session.configure(configuration(Namespace(**history.turn.flags)))
    model = await session.model(Plain(), history.turn.model)
    sys.stdout.buffer.write(model.body(history.request()) + b"\n")

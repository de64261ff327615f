"""`tools`, `trust`, `permissions saved` and `completion`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from lsp_agent.cli.arguments import build_parser
from lsp_agent.cli.display.output import harmless
from lsp_agent.cli.main import DONE
from lsp_agent.cli.wiring import configuration
from lsp_agent.errors import UsageError
from lsp_agent.settings.saved_rules import save_rules, saved_rules
from lsp_agent.settings.trust import grant_trust, revoke_trust
from lsp_agent.tools.catalogue import built_in_tools


def tools(arguments: Namespace) -> int:
    catalogue = built_in_tools()
    specs = [catalogue[name].spec for name in catalogue.names]
    if arguments.json:
        print(msgspec.json.encode(specs).decode())
    else:
        width = max(len(spec.name) for spec in specs)
        print("\n".join(f"{spec.name:{width}}  {spec.description.partition('. ')[0].rstrip('.')}." for spec in specs))
    return DONE


def trust(arguments: Namespace) -> int:
    root = Path.cwd().resolve()
    if arguments.revoke:
        revoke_trust(root)
        print(harmless(f"{root} is not trusted."))
    else:
        current = configuration(arguments)
        grant_trust(root, current.requested)
        print(harmless(f"{root} is trusted" + (f", with {current.wanted}." if current.requested else ".")))
    return DONE


def saved(arguments: Namespace) -> int:
    root = Path.cwd().resolve()
    rules = saved_rules(root)
    if arguments.forget is None:
        print(harmless("\n".join(rules)) or "No rule is saved for this workspace.")
    elif arguments.forget in rules:
        save_rules(root, (rule for rule in rules if rule != arguments.forget))
    else:
        raise UsageError(f"`{arguments.forget}` is not saved here. `lsp-agent permissions saved` lists the rules.")
    return DONE


def completion(arguments: Namespace) -> int:
    import shtab

    print(shtab.complete(build_parser(), arguments.shell))
    return DONE

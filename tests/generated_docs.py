"""Writes the manual's tables that come from the code, between `<!-- generated: NAME -->` and `<!-- end -->`."""

import json
import re
from argparse import SUPPRESS, ArgumentParser, _SubParsersAction
from functools import partial

import msgspec

from lsp_agent.cli.arguments import build_parser
from lsp_agent.cli.options import add_settings
from lsp_agent.service.chat.registry import built_in_commands
from lsp_agent.settings.schema import Settings
from lsp_agent.tools import code, codemode, desktop, files, flow, lsp, mcp, media, pages, schedules, shell, teams, web
from lsp_agent.tools.catalogue import built_in_tools


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in [heads, *rows]]
    head, *body = [f"| {line} |\n" for line in lines]
    return head + "|---" * len(heads) + "|\n" + "".join(body)


def setting_options():
    parser = ArgumentParser(add_help=False)
    add_settings(parser)
    return parser._actions


TOOL_GROUPS = {
    "Files": [files],
    "Code": [lsp, code],
    "Commands": [shell, codemode],
    "Plans and memory": [flow],
    "Desktop and web": [desktop, web],
    "MCP": [mcp],
    "Subagents": [teams],
    "Schedules": [schedules],
    "Pages and media": [pages, media],
}


def tools(_):
    """Lists each tool with its arguments, by group. What the model is told of them is left to `lsp-agent tools`."""
    catalogue = built_in_tools()

    def signature(name):
        schema = catalogue[name].spec.parameters
        arguments = ", ".join(key if key in schema.get("required", ()) else f"{key}?" for key in schema["properties"])
        return f"**`{name}({arguments})`**" if name in catalogue.core else f"`{name}({arguments})`"

    groups = {group: [name for each in families for name in each.TOOLS] for group, families in TOOL_GROUPS.items()}
    groups["Other"] = [name for name in catalogue.names if not any(name in names for names in groups.values())]
    return table(["Group", "Tools"], [[group, "<br>".join(map(signature, names))] for group, names in groups.items()])


def chat_commands(_):
    rows = [[f"`{f'/{each.name} {each.usage}'.strip()}`", each.help] for each in built_in_commands().values()]
    return table(["Command", "Does"], rows)


def settings(old, with_flags):
    """Takes each key's default and flags from the code, and keeps its meaning from the page."""
    meanings = dict(re.findall(r"(?m)^\| `(\w+)`[^|]*\| (.*) \|$", old))
    rows = []
    for key, default in msgspec.structs.asdict(Settings()).items():
        flags = [flag for option in setting_options() if option.dest == key for flag in option.option_strings]
        if bool(flags) == with_flags:
            shown = f" (`{json.dumps(default)}`)" if default and isinstance(default, str | int | float) else ""
            odd_flags = "" if flags == [f"--{key.replace('_', '-')}"] else "".join(f", `{flag}`" for flag in flags)
            rows.append([f"`{key}`{shown}{odd_flags}", meanings.get(key, "")])
    return table(["Setting (default)", "Meaning"], rows)


def commands(_):
    lines = [f"{usage:<30}  {meaning}".rstrip() for usage, meaning in command_lines(build_parser(), "", set())]
    return "\n".join(["```text", *lines, "```\n"])


def command_lines(parser, prefix, explained):
    """Yields each innermost subcommand and then its options. An option is explained only where it first appears."""
    shared = {"help", *(option.dest for option in setting_options())}
    for group in [action for action in parser._actions if isinstance(action, _SubParsersAction)]:
        for choice in group._choices_actions:
            command, words, options, repeated = group.choices[choice.dest], [prefix, choice.dest], [], []
            for action in command._actions:
                if isinstance(action, _SubParsersAction) or action.dest in shared or action.help == SUPPRESS:
                    continue
                if not action.option_strings:
                    name = action.metavar or "|".join(action.choices)
                    words.append({"?": f"[{name}]", "*": f"[{name}...]", "+": f"-- {name}..."}.get(action.nargs, name))
                elif ((flag := action.option_strings[0]), action.help) in explained:
                    repeated.append(flag)
                else:
                    value = "" if action.nargs == 0 else f" {action.metavar or action.dest.upper()}"
                    options.append((f"  {flag}{value}", action.help))
                    explained.add((flag, action.help))
            if repeated:
                options.append((f"  {', '.join(repeated)}", ""))
            own_lines = [(" ".join(words).strip(), choice.help), *options]
            yield from list(command_lines(command, choice.dest, explained)) or own_lines


TABLES = {
    "tools": tools,
    "chat commands": chat_commands,
    "settings with flags": partial(settings, with_flags=True),
    "settings without flags": partial(settings, with_flags=False),
    "commands": commands,
}


def regenerated(text):
    def replace(match):
        return f"<!-- generated: {match[1]} -->\n\n{TABLES[match[1]](match[2])}\n<!-- end -->"

    return re.sub(r"(?s)<!-- generated: ([\w ]+) -->\n(.*?)<!-- end -->", replace, text)

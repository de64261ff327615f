"""The commands and their options. An option that is also a setting has the setting's name."""

import importlib
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Callable, Collection, Sequence
from typing import NoReturn

from lsp_agent.cli.options import add_json, add_outputs, add_settings
from lsp_agent.version import VERSION


class _Parser(ArgumentParser):
    def __init__(self, prog: str | None = None, description: str | None = None, **_: object) -> None:
        super().__init__(prog, description=description, argument_default=SUPPRESS)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lsp-agent: {message}. See `{self.prog} --help`.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"lsp-agent {VERSION}")
        parser.exit()


def _resuming(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--resume", metavar="ID", default=None, help="go on with a conversation and its pending draft")
    add("--continue", dest="go_on", action="store_true", default=False, help="go on with the latest conversation")


def _run(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", metavar="PROMPT", help="what to do; @PATH attaches a file, and - reads the prompt from stdin")
    add("--attach", metavar="FILE", action="append", default=None, help="text, an image, a PDF or a video; - is stdin")
    _resuming(parser)
    add("--name", default=None, help="name the conversation, so that others can message it")
    add("--force-tool", metavar="NAME", default=None, help="make the model start with this tool")
    add("--verify", metavar="COMMAND", default=None, help="a command that must pass")
    add("--dry-run", action="store_true", default=False, help="print the next request instead of sending it")
    add_outputs(parser)
    add_settings(parser)


def _fix(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", default=["."], help="default: the whole workspace")
    add("--since", metavar="REF", default=None, help="only errors that were added since the branch left REF")
    add("--shard", metavar="I/N", default="1/1", help="split the files into N parts, and fix only part I")
    add("--limit", metavar="N", type=int, default=None, help="fix at most N errors; scripts must set it to fix over 50")
    add_outputs(parser)
    add_settings(parser)


def _check(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", metavar="REF", default=None, help="compare with where the branch left REF; default: HEAD")
    add("--json", action="store_true", default=False, help="print events as JSON Lines, the result last")
    add("--sarif", metavar="FILE", default=None, help="write the findings as SARIF")
    add_settings(parser)


def _chat(parser: ArgumentParser) -> None:
    _resuming(parser)
    add_settings(parser)


def _proposals(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", default=None, help="show this proposal's diff and hunks")
    add_json(parser)


def _review(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", default=None, help="default: the newest")
    parser.add_argument("--hunk", metavar="ID", action="append", default=None, help="only this hunk; repeatable")


def _accept(parser: ArgumentParser) -> None:
    _review(parser)
    parser.add_argument("--patch", metavar="FILE", default=None, help="load this patch as a proposal to review instead")
    parser.add_argument("--json", action="store_true", default=False, help="with --patch, print events as JSON Lines")
    add_settings(parser)


def _restore(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", default=None, help="default: the last rejected or undone")


def _undo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--skip",
        action="store_true",
        default=False,
        help="keep the last change; the next undo reverses the one before",
    )


def _approve(parser: ArgumentParser) -> None:
    _answer(parser)
    parser.add_argument("--answer", metavar="TEXT", default=None, help="your choice, where the model asked for one")


def _answer(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the conversation that waits")
    add_outputs(parser)
    add_settings(parser)


def _deny(parser: ArgumentParser) -> None:
    _answer(parser)
    parser.add_argument("--reason", metavar="TEXT", default="", help="what to tell the model")


def _conversations(parser: ArgumentParser) -> None:
    add_json(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parser.set_defaults(action="list")
    add_json(actions.add_parser("list", help="list the conversations, the latest first (the default)"))

    def action(name: str, help: str) -> ArgumentParser:
        added = actions.add_parser(name, help=help, description=help)
        added.add_argument("id", metavar="ID")
        return added

    action("rename", "give a conversation a title").add_argument("title", metavar="TITLE")
    action("delete", "delete a conversation and its pending draft")
    action("export", "print a conversation as Markdown")
    action("request", "print a conversation's last request to the model")
    branch = action("branch", "copy a conversation, and print the copy's id")
    branch.add_argument("--turn", metavar="N", type=int, default=None, help="the last turn to keep; default: all")


def _permissions(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    explain = actions.add_parser("explain", help="print allow, ask or deny, and why")
    explain.set_defaults(handler="cli.commands.permissions:explain")
    explain.add_argument("command", metavar="COMMAND", help="a shell command, or Tool(subject); it is not run")
    add_settings(explain)
    saved = actions.add_parser("saved", help="list the rules saved with “Always”")
    saved.set_defaults(handler="cli.commands.permissions:saved")
    saved.add_argument("--forget", metavar="RULE", default=None, help="remove this rule")


def _trust(parser: ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", default=False, help="take trust back")


def _doctor(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--live", action="store_true", default=False, help="also test the model with one small tool call"
    )
    add_settings(parser)


def _completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))


def _own(module: str) -> Callable[[ArgumentParser], None]:
    """Returns the function that adds a command's options, for a module that defines them in `add_options`."""
    return lambda parser: importlib.import_module(f"lsp_agent.cli.commands.{module}").add_options(parser)


_COMMANDS: dict[str, tuple[str, str, Callable[[ArgumentParser], None]]] = {
    "run": ("commands.run:run", "do one task in the current folder", _run),
    "fix": ("commands.fix:fix", "fix what the checkers report", _fix),
    "shadow": ("commands.shadow:shadow", "run a program in a shadow, and propose what it changes", _own("shadow")),
    "check": ("commands.check:check", "give the verdict on your own changes, with no model", _check),
    "chat": ("chat.main:chat", "the terminal chat (the default)", _chat),
    "acp": ("commands.acp:acp", "serve an editor over the Agent Client Protocol", add_settings),
    "proposals": ("commands.review:proposals", "list the pending proposals", _proposals),
    "accept": ("commands.review:accept", "apply a pending proposal", _accept),
    "reject": ("commands.review:reject", "drop a pending proposal", _review),
    "undo": ("commands.review:undo", "reverse the last applied proposal", _undo),
    "restore": ("commands.review:restore", "make a rejected or undone change pending again", _restore),
    "approve": ("commands.run:approve", "resume a waiting conversation with a yes", _approve),
    "deny": ("commands.run:deny", "resume a waiting conversation with a no", _deny),
    "conversations": (
        "commands.conversations:conversations",
        "manage the stored conversations",
        _conversations,
    ),
    "permissions": ("", "show how a command would be judged, or the saved rules", _permissions),
    "artifacts": ("commands.artifacts:artifacts", "list, serve or export the published pages", _own("artifacts")),
    "cron": ("commands.cron:cron", "list the scheduled prompts, or run them", _own("cron")),
    "mcp": ("commands.mcp:mcp", "list the MCP servers, or log in to one", _own("mcp")),
    "tools": ("commands.setup:tools", "list the built-in tools", add_json),
    "setup": ("commands.setup:setup", "choose a model, give its key, and trust this workspace", lambda _: None),
    "trust": ("commands.setup:trust", "allow this workspace's settings, checkers and tests", _trust),
    "doctor": ("commands.doctor:doctor", "check the set-up, and say what to fix", _doctor),
    "completion": ("commands.setup:completion", "print a completion script for your shell", _completion),
}


def build_parser(wanted: Collection[str] = _COMMANDS) -> ArgumentParser:
    """Builds the parser, with the options of the `wanted` commands alone, since all would slow every start."""
    promise = "A change is checked before you see it, and nothing reaches your files until you accept it."
    parser = _Parser("lsp-agent", f"A coding agent that is a language server. {promise}")
    parser.usage = "lsp-agent [COMMAND] [OPTION...]\n       lsp-agent --stdio [SETTING...]"
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("--stdio", action="store_true", help="serve an editor, or a script, over LSP")
    parser.add_argument("--clientProcessId", help=SUPPRESS)  # VS Code's client library may add it
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="lsp-agent")
    for name, (handler, help, add_options) in _COMMANDS.items():
        command = commands.add_parser(name, help=help, description=help)
        command.set_defaults(handler=f"cli.{handler}")
        if name in wanted:
            add_options(command)
    add_settings(parser)
    return parser


def parse_arguments(words: Sequence[str]) -> Namespace:
    """Parses the command line. With no command, it means `chat`."""
    parser = build_parser([word for word in words if word in _COMMANDS])  # an option's value may be such a word too
    arguments = parser.parse_args(words)
    if "stdio" not in arguments and "handler" not in arguments:
        return parse_arguments(["chat", *words])
    if "stdio" in arguments and "handler" in arguments:
        parser.error("give one command, or --stdio")
    if "stdio" in arguments:
        arguments.handler = "cli.commands.serve:serve"
    return arguments

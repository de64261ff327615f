"""The options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction


def add_json(parser: ArgumentParser) -> None:
    """Adds `--json`, for a command that prints one value."""
    parser.add_argument("--json", action="store_true", default=False, help="print JSON")


def add_outputs(parser: ArgumentParser) -> None:
    """Adds the options that choose the forms of a task's output."""
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", default=False, help="print events as JSON Lines, the result last")
    add("--patch", metavar="FILE", default=None, help="write the change as a patch for `git apply`")
    add("--sarif", metavar="FILE", default=None, help="write the findings as SARIF")


def add_settings(parser: ArgumentParser) -> None:
    """Adds an option for each setting that the command line can give."""
    add = parser.add_argument_group("model").add_argument
    add("--model", metavar="PROVIDER/ID", help="such as anthropic/ID, openai-compatible/ID, or local")
    add("--quick-model", metavar="PROVIDER/ID", help="a cheaper model for quick actions and `fix`")
    add("--advisor-model", metavar="PROVIDER/ID", help="a stronger model that the agent may consult")
    add("--base-url", metavar="URL", help="the model server's address")
    add("--reasoning", metavar="LEVEL", help="off, low, medium, high or max")
    add("--no-prompt-cache", dest="prompt_cache", action="store_false", help="turn prompt caching off")
    add("--context-window", metavar="TOKENS", type=int, help="the size of the model's context")

    add = parser.add_argument_group("conversation").add_argument
    add("--max-steps", metavar="N", type=int, help="the most model requests in one task")
    add("--max-cost", metavar="USD", type=float, help="stop once a task has cost this much")
    add("--context-turns", metavar="N", type=int, help="send only the last N turns")
    add("--no-save", dest="save", action="store_false", help="keep the conversation off the disk")

    add = parser.add_argument_group("permissions").add_argument
    add("--mode", metavar="MODE", help="default, accept-edits, plan or bypass")
    add("--apply", dest="mode", action="store_const", const="accept-edits", help="short for --mode accept-edits")
    add("--allow", metavar="RULE", action="append", help="allow Tool or Tool(pattern); repeatable")
    add("--deny", metavar="RULE", action="append", help="refuse Tool or Tool(pattern); repeatable")
    add("--on-ask", metavar="deny|wait", help="when nobody can answer a question: refuse, or wait")
    add(
        "--allowed-tools", metavar="NAMES", type=_names, action="extend", help="offer only these tools, comma-separated"
    )
    add("--disallowed-tools", metavar="NAMES", type=_names, action="extend", help="offer all tools but these")
    add("--no-tools", action="store_true", help="offer no tool")
    add("--add-dir", metavar="DIR", action="append", help="another folder to work in; repeatable")
    add("--jail", action="store_true", help="refuse paths outside the workspace and each --add-dir")
    add("--sandbox", action="store_true", help="have the system confine even the commands that you allow")
    add("--sandbox-network", action="store_true", help="let sandboxed commands use the network")
    add("--shadow", choices=("auto", "overlay", "copy", "off"), help="the kind of private copy that commands run in")
    add("--pass-env", metavar="NAME", action="append", help="let commands see this secret variable; repeatable")
    add(
        "--program",
        dest="programs",
        metavar="COMMAND",
        action="append",
        help="a program whose input the model may write",
    )
    add("--trust", action="store_true", help="trust this workspace for this run")

    add = parser.add_argument_group("toolbox").add_argument
    add(
        "--tool",
        dest="tools",
        metavar="NAME",
        action="append",
        help="describe this tool to the model from the start; repeatable",
    )
    add("--ask-tool", dest="ask_tools", metavar="NAME", action="append", help="like --tool, but ask before every use")
    add("--codemode", action="store_true", help="have the model call tools from JavaScript")
    add("--codemode-only", action="store_true", help="like --codemode, and describe no other tool")
    add("--agentic", action=BooleanOptionalAction, help="whether to go on after the first round of tools")

    add = parser.add_argument_group("checks").add_argument
    add("--require-check", action="store_true", help="fail if a changed file went unchecked")
    add("--check-timeout", metavar="SECONDS", type=float, help="how long a checker may take")
    add("--no-tests", action="store_true", help="leave the project's tests out of the verdict")
    add("--test-timeout", metavar="SECONDS", type=float, help="the time for tests; the nearest run first")
    add("--test-command", metavar="COMMAND", help="what runs the tests, where no runner is found or the wrong one")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()

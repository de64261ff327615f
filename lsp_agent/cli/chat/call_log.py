"""A chat's tool calls: above the input while they run, and then in the scrollback."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace
from rich.console import RenderableType

from lsp_agent.agent.events import Result, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.cli.chat import images
from lsp_agent.cli.chat.scrollback import Scrollback
from lsp_agent.cli.chat.tool_calls import Call, draw_call
from lsp_agent.service.service import Service

_DRAWN_APART = ("TodoWrite", "AskUserQuestion", "ExitPlanMode")
_RUNNING_OUTPUT = 4000  # characters kept on show


class CallLog:
    """Keeps the calls that are running, and prints each once it has finished."""

    def __init__(self, scrollback: Scrollback, service: Callable[[], Service]) -> None:
        self._scrollback, self._service = scrollback, service
        self.running: dict[str, Call] = {}
        self.expanded = False
        self._finished: Call | None = None  # the latest, until it is printed
        self._collapsed: list[Call] = []  # of the last turn that had any
        self._collapsed_are_old = False

    def forget(self) -> None:
        """Drops the collapsed calls, since they belong to another conversation."""
        self._collapsed = []

    def begin(self) -> None:
        """Notes that a new turn begins."""
        self._collapsed_are_old = True

    def start(self, event: ToolStarted) -> None:
        """Shows a call as running."""
        self.running[event.call] = Call(event.tool, event.subject, event.kind)

    def add_output(self, event: ToolOutput) -> None:
        """Adds to a running call's output."""
        if call := self.running.get(event.call):
            call.output = (call.output + event.text)[-_RUNNING_OUTPUT:]

    def finish(self, event: ToolFinished) -> None:
        """Notes a call's result. A list of todos and a question have drawings of their own."""
        self.running.pop(event.call, None)
        if event.failed or event.tool not in _DRAWN_APART:
            self._finished = Call(
                event.tool, event.subject, event.kind, event.output, event.failed, event.exit_status, event.diff
            )

    def print_finished(self, *, collapsible: bool = True) -> None:
        """Prints the latest finished call, unless it has been printed."""
        call, self._finished = self._finished, None
        if not call:
            return
        if collapsible:
            self._print(call)
        else:
            self._scrollback.print(self._drawn(call, collapsed=False))
        if not call.failed:
            images.show_named(self._scrollback, self._service().workspace, call)

    def print_as(self, result: Result) -> bool:
        """Prints the user's own command in full, if `result` only repeats its output. Returns whether it did."""
        unfenced = result.text if result.status == "failed" else "\n".join(result.text.split("\n")[1:-1])
        if not (self._finished and unfenced and unfenced.startswith(self._finished.output[:200].rstrip())):
            return False
        if len(unfenced) > _RUNNING_OUTPUT:  # the event has only a part of it
            self._finished.output = unfenced
        self.print_finished(collapsible=False)
        return True

    def fail_the_rest(self) -> None:
        """Prints the calls that the turn's end has stopped."""
        for call in self.running.values():
            self._print(replace(call, failed=True, was_stopped=True))
        self.running.clear()

    def toggle(self) -> None:
        """Expands or collapses calls. Scrollback cannot be redrawn, so those that were collapsed are printed again."""
        self.expanded = not self.expanded
        if self.expanded:
            calls, self._collapsed = self._collapsed, []
            for call in calls:
                self._print(call)

    def live(self) -> Iterator[RenderableType]:
        """Yields the drawings of the calls that are not printed yet."""
        for call in filter(None, (self._finished, *self.running.values())):
            yield self._drawn(call, collapsed=self._collapses)

    @property
    def _collapses(self) -> bool:
        return self._service().settings.collapse_tools and not self.expanded

    def _drawn(self, call: Call, *, collapsed: bool) -> RenderableType:
        return draw_call(call, self._service().settings.tool_style, collapsed=collapsed, width=self._scrollback.width)

    def _print(self, call: Call) -> None:
        if self._collapsed_are_old:
            self._collapsed, self._collapsed_are_old = [], False
        if self._collapses:
            self._collapsed.append(call)
        self._scrollback.print(self._drawn(call, collapsed=self._collapses), group="calls")

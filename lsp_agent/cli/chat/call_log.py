"""A chat's tool calls: above the input while they run, and then on the paper."""

from collections.abc import Callable, Iterator

from rich.console import RenderableType

from lsp_agent.agent.events import Result, ToolFinished, ToolOutput, ToolStarted
from lsp_agent.cli.chat import images
from lsp_agent.cli.chat.paper import Paper
from lsp_agent.cli.chat.tool_calls import Call, draw_call
from lsp_agent.service.service import Service

_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
_RUNNING_OUTPUT = 4000  # characters kept on show


class CallLog:
    def __init__(self, paper: Paper, service: Callable[[], Service]) -> None:
        self._paper, self._service = paper, service
        self.running: dict[str, Call] = {}
        self.expanded = False
        self._finished: Call | None = None  # the latest, until it is printed
        self._collapsed: list[Call] = []  # of the last turn that had any
        self._collapsed_are_old = False

    def forget(self) -> None:
        self._collapsed = []

    def begin(self) -> None:
        self._collapsed_are_old = True

    def start(self, event: ToolStarted) -> None:
        self.running[event.call] = Call(event.tool, event.subject)

    def add_output(self, event: ToolOutput) -> None:
        if call := self.running.get(event.call):
            call.output = (call.output + event.text)[-_RUNNING_OUTPUT:]

    def finish(self, event: ToolFinished, *, replayed: bool) -> None:
        """A list of todos is drawn as one, and a question was drawn when it was asked."""
        self.running.pop(event.call, None)
        drawn_already = event.tool == "TodoWrite" or (event.tool in _QUESTIONS and not replayed)
        if event.failed or not drawn_already:
            self._finished = Call(event.tool, event.subject, event.output, event.failed)

    def print_finished(self, *, collapsible: bool = True) -> None:
        call, self._finished = self._finished, None
        if not call:
            return
        if collapsible:
            self._print(call)
        else:
            self._paper.print(self._drawn(call, collapsed=False))
        if not call.failed:
            images.show_named(self._paper, self._service().workspace, call)

    def print_as(self, result: Result) -> bool:
        """The result of the user's own command is its call's whole output. Whether it was, and so is printed once."""
        unfenced = result.text if result.status == "failed" else "\n".join(result.text.split("\n")[1:-1])
        if not (self._finished and unfenced and unfenced.startswith(self._finished.output[:200].rstrip())):
            return False
        self._finished.output = unfenced
        self.print_finished(collapsible=False)
        return True

    def fail_the_rest(self) -> None:
        for call in self.running.values():
            self._print(Call(call.tool, call.subject, call.output, failed=True))
        self.running.clear()

    def toggle(self) -> None:
        """Scrollback cannot be redrawn, so the calls that were collapsed are drawn again below."""
        self.expanded = not self.expanded
        if self.expanded:
            calls, self._collapsed = self._collapsed, []
            for call in calls:
                self._print(call)

    def live(self) -> Iterator[RenderableType]:
        for call in filter(None, (self._finished, *self.running.values())):
            yield self._drawn(call, collapsed=self._collapses)

    @property
    def _collapses(self) -> bool:
        return self._service().settings.collapse_tools and not self.expanded

    def _drawn(self, call: Call, *, collapsed: bool) -> RenderableType:
        return draw_call(call, self._service().settings.tool_style, collapsed=collapsed, width=self._paper.width)

    def _print(self, call: Call) -> None:
        if self._collapsed_are_old:
            self._collapsed, self._collapsed_are_old = [], False
        if self._collapses:
            self._collapsed.append(call)
        self._paper.print(self._drawn(call, collapsed=self._collapses), group="calls")

"""The bottom of the terminal: what is going on, the input, and the footer. All else scrolls away above it."""

import time
from collections.abc import Callable, Iterable

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import Condition, has_completions, is_searching, vi_navigation_mode
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.layout.menus import CompletionsMenuControl
from prompt_toolkit.layout.processors import AfterInput, ConditionalProcessor
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar
from rich.console import RenderableType

from lsp_agent.cli.chat.scrollback import Scrollback
from lsp_agent.settings.schema import Settings

_INPUT_ROWS, _MENU_ROWS = 10, 8
_FRAME_SECONDS = 0.04
_ESCAPE_SECONDS = 0.05  # how long to wait for the rest of a key that starts as Esc does
_VI_SEQUENCE_SECONDS = 1.0  # for the second key of `dd` or `cw`
_STYLE = Style.from_dict(
    {
        "faint": "ansibrightblack",
        "prompt": "bold ansicyan",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default fg:ansicyan bold reverse",
        "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:ansicyan",
    }
)


class Screen:
    """Runs the prompt. Its owner sets the functions that say what to draw around it."""

    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._pressed_at = time.monotonic()
        self.scrollback = Scrollback(lambda: self.app.invalidate())
        self.input = Buffer(multiline=True, complete_while_typing=True, tempfile_suffix=".md")
        self.live: Callable[[], Iterable[RenderableType]] = tuple
        self.footer: Callable[[], RenderableType] = str
        self.prompt: Callable[[], str] = str
        self.placeholder: Callable[[], str] = str
        self._above = self._below = ""
        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # nothing here needs the cursor's row, and a late reply would look like typing
        self.app: Application[None] = Application(
            self._layout(),
            _STYLE,
            output=output,
            erase_when_done=True,
            min_redraw_interval=_FRAME_SECONDS,
            before_render=lambda _: self._prepare(),
        )
        self.app.ttimeoutlen = self.app.timeoutlen = _ESCAPE_SECONDS
        self.app.key_processor.before_key_press += self._pressed

    async def run(self, keys: KeyBindingsBase) -> None:
        """Reads keys until the chat ends."""
        self.app.key_bindings = keys
        await self.app.run_async()

    def ring(self) -> None:
        """Rings the terminal's bell, if the user has been away from the keys for long enough."""
        seconds = self._settings().bell_after
        if seconds and time.monotonic() - self._pressed_at >= seconds:
            self.app.output.bell()

    def start_inserting(self) -> None:
        """Leaves vi's normal mode, so that keys are text again."""
        self.app.vi_state.input_mode = InputMode.INSERT

    def flush(self) -> None:
        """Writes in raw mode, within one frame. `run_in_terminal` would flicker, and echo the keys typed meanwhile."""
        if text := self.scrollback.take():
            if self.app.is_running:
                self.app.renderer.erase()
            self.app.output.write_raw(text)
            self.app.output.flush()

    def _pressed(self, _: object) -> None:
        self._pressed_at = time.monotonic()

    def _prepare(self) -> None:
        scrollback, has_vi_keys = self.scrollback, self._settings().vi_keys
        self.app.editing_mode = EditingMode.VI if has_vi_keys else EditingMode.EMACS
        self.app.timeoutlen = _VI_SEQUENCE_SECONDS if vi_navigation_mode() else _ESCAPE_SECONDS
        self._below = scrollback.render(self.footer()).rstrip("\n")
        rows = "".join(f"\n{scrollback.render(part)}" for part in self.live()).split("\n")[:-1]
        room = scrollback.height - min(self.input.document.line_count, _INPUT_ROWS) - self._below.count("\n") - 5
        self._above = "\n".join([*rows[-max(room, 1) :], ""])
        self.flush()

    def _layout(self) -> Layout:
        search = SearchToolbar(ignore_case=True)
        empty = Condition(lambda: not self.input.text)
        hint = ConditionalProcessor(AfterInput(lambda: self.placeholder(), "class:faint"), empty & ~is_searching)
        typing = Window(
            BufferControl(self.input, [hint], search_buffer_control=search.control, preview_search=True),
            height=Dimension(min=1, max=_INPUT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=self._prefix,
        )
        rule = Window(height=1, char="─", style="class:faint")
        menu = Window(CompletionsMenuControl(), height=Dimension(max=_MENU_ROWS), dont_extend_height=True)
        rows: list[AnyContainer] = [
            _text(lambda: self._above),
            rule,
            typing,
            rule,
            search,
            ConditionalContainer(menu, has_completions),
            ConditionalContainer(_text(lambda: self._below), ~has_completions & ~is_searching),
            Window(height=Dimension(preferred=0)),  # takes up the rows that a taller frame left
        ]
        return Layout(HSplit(rows), typing)

    def _prefix(self, line: int, wraps: int) -> StyleAndTextTuples:
        prompt = self.prompt()
        return [("class:prompt", " " * len(prompt) if line or wraps else prompt)]


def _text(rendered: Callable[[], str]) -> Window:
    return Window(FormattedTextControl(lambda: ANSI(rendered())), dont_extend_height=True)

"""The chat's keys. Those for editing are prompt-toolkit's, which are readline's or vi's."""

import time
from typing import Protocol

from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.filters import (
    Condition,
    has_completions,
    has_focus,
    vi_mode,
    vi_navigation_mode,
)
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import ConditionalKeyBindings, KeyBindings, KeyBindingsBase, KeyPressEvent
from prompt_toolkit.keys import Keys

from lsp_agent.cli.chat.asker import Asker
from lsp_agent.cli.chat.drops import Drops, dropped_files
from lsp_agent.cli.chat.feed import Feed
from lsp_agent.cli.chat.screen import Screen
from lsp_agent.text.lines import to_lf, well_formed
from lsp_agent.text.terminal import escape_controls

HELP = """
- `Enter` sends. During a turn it steers the agent.
- `Ctrl+J`, `Alt+Enter` or `\\` then `Enter` starts a new line, and `Ctrl+G` opens your editor.
- `Tab` completes commands and `@files`. `Up` and `Ctrl+R` recall earlier lines.
- `Esc` cancels the turn, and `Ctrl+B` sends its command to the background.
- `Ctrl+O` expands tool calls, `Shift+Tab` changes the mode, and `Ctrl+V` is `/paste`.
- `Ctrl+D`, or `Ctrl+C` twice, leaves.
"""
_SHIFT_ENTER = ("\x1b[13;2u", "\x1b[27;2;13~")  # from the terminals that tell it from Enter
_TWICE_SECONDS = 2


class Controls(Protocol):
    """What the keys act on. `Controller` describes each part."""

    screen: Screen
    feed: Feed
    asker: Asker
    drops: Drops

    @property
    def busy(self) -> bool: ...

    def enter(self, line: str) -> None: ...

    def cancel(self) -> None: ...

    def detach(self) -> None: ...

    def next_mode(self) -> None: ...

    def leave(self) -> None: ...


def key_bindings(chat: Controls) -> KeyBindingsBase:
    """Binds the chat's keys."""
    ANSI_SEQUENCES.update(dict.fromkeys(_SHIFT_ENTER, Keys.ControlJ))
    keys, box, asker = KeyBindings(), chat.screen.input, chat.asker
    empty, asking = Condition(lambda: not box.text), Condition(lambda: asker.menu is not None)
    ticking = Condition(lambda: asker.menu is not None and asker.menu.question.multiple)
    busy = Condition(lambda: chat.busy)
    interrupted = -float("inf")

    @keys.add("enter")
    def send(_: KeyPressEvent) -> None:
        if box.document.text_before_cursor.endswith("\\"):
            box.delete_before_cursor()
            box.newline(copy_margin=False)
        elif box.complete_state and box.complete_state.current_completion and not box.text.startswith("/"):
            box.insert_text(" ")  # a file was picked, and the sentence goes on
        elif box.complete_state and _is_half_a_command(box.text, box.complete_state):
            box.complete_next()
        elif asker.menu:
            asker.menu.confirm(box.text)
        elif (line := box.text).strip():
            box.reset(append_to_history=True)
            chat.screen.start_inserting()
            chat.enter(line)

    @keys.add("c-j")
    @keys.add("escape", "enter", filter=~vi_mode)
    def new_line(_: KeyPressEvent) -> None:
        box.newline(copy_margin=False)

    @keys.add("up", filter=asking & empty)
    @keys.add("down", filter=asking & empty)
    def move(event: KeyPressEvent) -> None:
        assert asker.menu
        asker.menu.move(-1 if event.key_sequence[0].key == Keys.Up else 1)

    @keys.add(" ", filter=ticking & empty)
    def tick(_: KeyPressEvent) -> None:
        assert asker.menu
        asker.menu.tick()

    @keys.add("tab")
    def complete(_: KeyPressEvent) -> None:
        if box.complete_state:
            box.complete_next()
        else:
            box.start_completion(select_first=True)

    # With vi's keys, Esc leaves insert mode while there is text to edit.
    @keys.add("escape", filter=~vi_mode | vi_navigation_mode | (empty & busy))
    def escape(_: KeyPressEvent) -> None:
        if box.complete_state:
            box.cancel_completion()
        else:
            chat.cancel()

    @keys.add("c-c")
    @keys.add("<sigint>")
    def interrupt(_: KeyPressEvent) -> None:
        nonlocal interrupted
        if box.text:
            box.reset(append_to_history=not asker.menu)  # Up brings it back
        elif chat.busy:
            chat.cancel()
        elif time.monotonic() - interrupted < _TWICE_SECONDS:
            chat.leave()
        else:
            interrupted = time.monotonic()
            chat.feed.note("Press Ctrl+C again to leave.")

    @keys.add(Keys.BracketedPaste)
    def paste(event: KeyPressEvent) -> None:
        text = to_lf(well_formed(event.data))
        is_message = not (asker.menu or box.text.startswith(("/", "!")))
        files = dropped_files(event.data) if is_message else []
        box.insert_text("".join(f"{chat.drops.label(path)} " for path in files) or escape_controls(text))

    keys.add("c-d", filter=empty)(lambda _: chat.leave())
    keys.add("c-b", filter=busy)(lambda _: chat.detach())
    keys.add("c-o")(lambda _: chat.feed.toggle())
    keys.add("c-v", filter=~asking)(lambda _: chat.enter("/paste"))
    keys.add("s-tab", filter=~has_completions & ~asking)(lambda _: chat.next_mode())
    keys.add("c-z")(lambda event: event.app.suspend_to_background())

    @keys.add("c-g")
    def edit(_: KeyPressEvent) -> None:
        box.open_in_editor()

    return ConditionalKeyBindings(keys, has_focus(box))


def _is_half_a_command(text: str, state: CompletionState) -> bool:
    offered = [each.text for each in state.completions]
    return text.startswith("/") and " " not in text and bool(offered) and text not in offered

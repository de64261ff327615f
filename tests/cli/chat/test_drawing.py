import base64
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lsp_agent.cli.chat.drops import dropped_files
from lsp_agent.cli.display.markdown import finished_blocks
from tests.support.model import Turn, bash, call, edit, say
from tests.support.terminal import ctrl

BYPASS = ["--mode", "bypass"]


def test_markdown_is_drawn_once_and_stays_text(chat):
    reply = "# Title\n\n**Bold** List<int> [red]x \x1b]0;evil\x07 &#x202e;\n\n```py\nx = 1\n\ny = 2\n```\n\nThe end."
    terminal = chat(Turn(reply, usage=(1234, 56)))
    terminal.send("go", "The end.", "1.2k in, 56 out")
    assert "Title\n\nBold List<int> [red]x \\x1b]0;evil\\x07 \\u202e\n\nx = 1\n\ny = 2\n\nThe end." in terminal.screen
    assert terminal.screen.count("The end.") == 1 and "\x1b]0" not in terminal.raw


@given(st.integers(1, 40))
def test_a_stream_is_cut_only_between_blocks(step):
    blocks = ["# A", "one\ntwo", "```\nx\n\n# y\n```", "- a\n\n- b\n  more", "| a |\n|---|\n| 1 |", "end"]
    text, rest, done = "\n\n".join(blocks), "", []
    for at in range(0, len(text), step):
        finished, rest = finished_blocks(rest + text[at : at + step])
        done += [finished] * bool(finished)
    assert done and "\n".join([*done, rest]) == text
    assert all(any(block in piece for piece in (*done, rest)) for block in blocks)


def test_a_collapsed_call_shows_its_last_lines_and_its_failure_and_expands(chat):
    terminal = chat(bash("seq 101 110; exit 3"), say("It failed."), flags=BYPASS)
    terminal.send("go", "It failed.")
    assert re.search(
        r"╭─ ✗ Bash seq 101 110; exit 3 · exit 3 ─+╮\n(│ 1\d\d +│\n){5}│ 110 +│\n╰─+ \+4 lines", terminal.screen
    )
    assert "103" not in terminal.screen
    terminal.type(ctrl("o"))
    terminal.see("│ 103")


def test_no_colour_in_a_narrow_window_that_then_changes(project, chat):
    project.write({"a.py": "total = 1\n"})
    turns = [bash("echo " + "wide " * 20), edit("a.py", "1", "2"), say("some words " * 8)]
    terminal = chat(*turns, columns=30, rows=12, env={"NO_COLOR": "1"})
    terminal.send("go", "-total = 1", "+total = 2", "❯ 1. Yes")
    assert re.search(r"^╭─ ✓ Bash echo wide.*…\s?─*╮\n│ wide.*… │$", terminal.screen, re.MULTILINE)
    terminal.resize(60, 20)
    terminal.send("y", "Applied 1 hunk. /undo reverses it.", "─" * 60)
    codes = {int(code) for codes in re.findall(r"\x1b\[([\d;]+)m", terminal.raw) for code in codes.split(";")}
    assert max(codes) < 30


def test_a_conversation_is_drawn_again_when_it_is_resumed(project, chat):
    project.write({"a.txt": "alpha\n"}).run(call("Read", file_path="a.txt"), Turn("It says alpha.", usage=(10, 2)))
    terminal = chat(say("Still alpha."), flags=["--continue"])
    terminal.see("› Do it.", "✓ Read a.txt", "It says alpha.", "10 in, 2 out")
    terminal.send("/new", "A new conversation.")
    terminal.send("/resume", "Which conversation?", "❯ 1.")
    terminal.send("", "Resumed: Do it.")
    assert terminal.screen.count("It says alpha.") == 2
    terminal.send("and now?", "Still alpha.")
    assert "Do it." in project.model.told


def _from_kitty(raw):
    chunks = re.findall(r"\x1b_G([^;]*);(.*?)\x1b\\", raw)
    assert chunks[0][0].startswith("a=T,f=100") and [head[-1] for head, _ in chunks] == [*"1" * (len(chunks) - 1), "0"]
    return Image.open(io.BytesIO(base64.b64decode("".join(data for _, data in chunks))))


def _from_iterm(raw):
    return Image.open(io.BytesIO(base64.b64decode(re.search(r"\x1b\]1337;File=inline=1.*?:(.*?)\a", raw)[1])))


def _from_sixel(raw):
    width, height, body = re.search(r'\x1bPq"1;1;(\d+);(\d+)(.*?)\x1b\\', raw).groups()
    image, palette, x, top = Image.new("RGB", (int(width), int(height))), {}, 0, 0
    for index, rgb, times, mark in re.findall(r"#(\d+)(?:;2;(\d+;\d+;\d+))?|(?:!(\d+))?(.)", body):
        if index:
            colour = palette.setdefault(index, rgb and tuple(int(part) * 255 // 100 for part in rgb.split(";")))
        elif mark in "$-":
            x, top = 0, top + 6 * (mark == "-")
        else:
            start, x = x, x + int(times or 1)
            for row in (top + bit for bit in range(6) if ord(mark) - 63 >> bit & 1):
                image.paste(colour, (start, row, x, row + 1))
    return image


@pytest.mark.parametrize(
    ("env", "decode"),
    [
        ({"TERM": "xterm-kitty"}, _from_kitty),
        ({"TERM_PROGRAM": "iTerm.app"}, _from_iterm),
        ({"TERM": "foot"}, _from_sixel),
    ],
)
def test_an_image_that_a_call_names_is_shown(project, chat, env, decode):
    image = Image.new("RGB", (90, 40), "red")
    image.paste("blue", (20, 7, 55, 33))
    image.save(project.root / "my plot.png")
    terminal = chat(call("Read", file_path="my plot.png"), say("A box."), env=env)
    terminal.send("go", "A box.")
    assert decode(terminal.raw).convert("RGB").tobytes() == image.tobytes()


def test_each_way_that_terminals_write_a_drop(tmp_path):
    (file := tmp_path.resolve() / "it is é.png").touch()
    for text in (str(file), f"'{file}' ", f'"{file}"', str(file).replace(" ", "\\ "), file.as_uri() + "\r\n"):
        assert dropped_files(text) == [file]
    assert dropped_files(f"'{file}' '{file}'") == [file, file]
    for text in ("", "it's", str(tmp_path), f"{file} is broken", "/" + "x" * 5000, "/a\0b", "file://[", file.name):
        assert dropped_files(text) == []

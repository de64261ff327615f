"""Separates a model's reasoning from its answer, where the server leaves it in the text between `<think>` tags."""

import re
from collections.abc import Callable

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_OPENING = re.compile("|".join(map(re.escape, _TAGS)))
_LONGEST_TAG = max(map(len, _TAGS.values()))
_CODE_OR_CALL = re.compile(r'```|~~~|<tool_call>|<function=|\{\s*"')
_LONE_CLOSING = re.compile(r"(?:^|(?<=[\w.!?>]))</think>|</think>[ \t]*$", re.MULTILINE)


class ThinkingSplitter:
    """Takes text in pieces of any size, and passes each part on as answer or as reasoning."""

    def __init__(self, say: Callable[[str], None], think: Callable[[str], None]) -> None:
        self._say, self._think = say, think
        self._answer: list[str] = []
        self._held = ""  # what may be the start of a tag
        self._closing = ""  # the tag that ends the current thought
        self._has_thought = False
        self._has_code = False

    @property
    def is_thinking(self) -> bool:
        """Whether a thought is open."""
        return bool(self._closing)

    def feed(self, text: str) -> None:
        """Takes the next piece."""
        text, start = self._held + text, 0
        while tag := (re.compile(re.escape(self._closing)) if self._closing else _OPENING).search(text, start):
            self._pass_on(text[start : tag.start()])
            start = tag.end()
            if self._closing:
                self._closing = ""
            elif self._opens_thought(tag[0]):
                self._closing, self._has_thought = _TAGS[tag[0]], True
            else:
                self._pass_on(tag[0])
        end = _start_of_partial_tag(text, start, [self._closing] if self._closing else list(_TAGS))
        self._pass_on(text[start:end])
        self._held = text[end:]

    def flush(self) -> None:
        """Passes on what was held back, once the text has ended."""
        self._pass_on(self._held)
        self._held = ""

    def _opens_thought(self, tag: str) -> bool:
        """A tag inside a sentence, or anywhere after code or a call has begun, is the answer's own text."""
        if self._has_code:
            return False
        before = "".join(self._answer)
        self._has_code = bool(_CODE_OR_CALL.search(before))
        if not before.strip():
            return True
        line = before.rpartition("\n")[2].rstrip()
        between_sentences = not line or (line.endswith((".", "!", "?")) and line.count("`") % 2 == 0)
        return tag == "<think>" and between_sentences and not self._has_code

    def _pass_on(self, text: str) -> None:
        if not self._closing and self._has_thought and not self._answer:
            text = text.lstrip()
        if not text:
            return
        if self._closing:
            self._think(text)
        else:
            self._answer.append(text)
            self._say(text)


def _start_of_partial_tag(text: str, start: int, tags: list[str]) -> int:
    for index in range(max(start, len(text) - _LONGEST_TAG), len(text)):
        if text[index] in "<[◁" and any(tag.startswith(text[index:]) for tag in tags):
            return index
    return len(text)


def split_thinking(text: str) -> tuple[str, str]:
    """Returns the answer and the reasoning in a whole reply."""
    said: list[str] = []
    thought: list[str] = []
    splitter = ThinkingSplitter(said.append, thought.append)
    splitter.feed(text)
    splitter.flush()
    answer = "".join(said)
    # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
    for closing in _LONE_CLOSING.finditer(answer):
        before = answer[: closing.start()]
        if "<think>" in before:
            break
        if not _ends_inside_code(before):
            thought.append(before)
            answer = answer[closing.end() :]
            break
    return (answer.strip() if thought else answer), "".join(thought).strip()


def _ends_inside_code(text: str) -> bool:
    line = text.rpartition("\n")[2]
    return (
        len(re.findall(r"(?m)^\s*(?:```|~~~)", text)) % 2 == 1
        or text.rfind("<tool_call>") > text.rfind("</tool_call>")
        or text.rfind("<function=") > text.rfind("</function>")
        or line.count("`") % 2 == 1
        or line.count('"') % 2 == 1
    )

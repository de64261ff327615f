"""Text from a model or a file, made safe to put in Markdown."""

import re

from lsp_agent.text.diffs.diff import word_diff

_CODE_OR_EMBED = re.compile(
    r"(?P<code>^(?P<fence>`{3,})[^`\n]*\n.*?^(?P=fence)`*[ \t]*$|(?<![`\\])`[^`\n]+`(?!`))|!(?=\[)|<(?=[A-Za-z/!])",
    re.MULTILINE | re.DOTALL,
)


def literal(text: str) -> str:
    """Returns `text` as one line of Markdown that shows just that text."""
    return re.sub(r"[\\`*_\[\]<>~&!#|$]", r"\\\g<0>", " ".join(text.split()))


def inert(markdown: str) -> str:
    """Returns `markdown` without images and HTML, which a preview would fetch from anywhere."""
    return _CODE_OR_EMBED.sub(lambda found: found["code"] or {"!": "&#33;", "<": "&lt;"}[found[0]], markdown)


def marked_words(old: str, new: str) -> str:
    """Returns a word-level diff that needs no colour, as `git diff --word-diff` writes it."""
    marks = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    return "".join(
        re.sub(r"[^\r\n]+", lambda line, mark=marks[kind]: mark.format(line[0]), words)  # type: ignore[misc]
        for kind, words in word_diff(old, new)
    )

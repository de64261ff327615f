"""Finds a line such as `# ... rest unchanged ...` that a model wrote in place of the text itself."""

import re
from collections import Counter
from collections.abc import Container

from lsp_agent.text.diffs.diff import changes_between, common_ends

_LONGEST = 160
_DOTS = r"(?:\.\.\.+|…+)"
_OPENER = r"""(?:\#+|//+|\{?\s*/\*+|<!--|--|;+|%+|\(\*|\{\#|\"\"\"|\*\s|REM\b)"""
_CODE = r"""(?:code|content|text|lines|logic|implementation|body|file|functions?|methods?|class(?:es)?|imports?|tests?
    |config\w*|settings|fields?|properties|styles|rules|routes|sections?|entries|items|cases|definitions?|handlers?)"""
_EARLIER = r"(?:existing|remaining|previous|original|other|unchanged)"
_KEPT = r"""(?:unchanged|unmodified|untouched|omitted|elided|the\ same|same|as[ -]is|as\ before|as\ above|here)"""
_COMMENT = re.compile(rf"(?:^|\s){_OPENER}(.*)")
_ASIDE = re.compile(rf"(?:[-*_>]\s*)?(?:[(\[<](?=.*\s).*[)\]>]_?\*?|{_DOTS}\s.*)")
# These say outright that text is left out. They are slow to compile, which waits until a comment needs them.
_STATEMENT = rf"""(?x)(?:the\ )?(?:rest|remainder)\ of\ (?:the\ |your\ |this\ )?(?:\w+\ )?{_CODE}
    | (?:keep\ |your\ )(?:the\ |all\ )?{_EARLIER}\ (?:\w+\ )?(?!file){_CODE}
    | {_EARLIER}\ (?:code|implementation|logic|content)
    | (?:the\ |all\ )?(?:rest|remainder|remaining|existing|previous|original|other|everything\ else|{_CODE})\b
      .{{0,60}}\b{_KEPT}(?:\ below|\ above|\ as\ before)?
    | .*\b(?:for\ brevity|lines\ in\ all\ for\ more\ use\ offset).*
    | unchanged | (?:the\ )?same\ as\ (?:before|original) | no\ changes?\ (?:here|below|above)
    | .{{0,20}}(?:其余|其他|原有).{{0,20}}(?:不变|省略)"""
# These, like a comment that starts with dots, say so only where the text also gets shorter.
_HINT = rf"""(?x)^\W*{_DOTS} | \b(?:rest|{_EARLIER}|more|so\ on|etc)\b.*{_DOTS}
    | ^\W*(?:truncated|and\ so\ on|no\ (?:further|other|more)\ changes)\W*$
    | \b(?:the\ rest|rest\ of|remainder|remaining)\b.*\b(?:identical|alone|as[ -]is|as\ it\ (?:is|was))\W*$
    | (?:^\W*|\b(?:keep|continue\ with|same\ as)\ )(?:the\ )?(?:old|existing|original|previous)\ (?:\w+\ ){{0,3}}
      (?:code|logic|implementation|body)(?:\ here)?\W*$
    | \b(?:sin\ cambios|sem\ alterações|inalterado|invariato|inchangée?s?|unverändert|без\ изменений)\W*$
    | (?:省略|変更なし|不变|생략)\W*$"""
# So do these, unless the comment tells what the code does, as in "Return the input unchanged" or "If omitted, ...".
_SAYS_KEPT = re.compile(r"\b(?:unchanged|unmodified|omitted|elided|snip|as before|(?:remains?|stays?) the same)\b")
_TELLS_BEHAVIOUR = re.compile(r"^\W*(?:returns?|pass(?:es)?|skips?)\b|\b(?:if|when|unless|that|which|because)\b")
# A comment with no code of its own, where several lines were, needs only to point back at them.
_POINTS_BACK = re.compile(
    r"\b(?:rest|remainder|remaining|existing|previous|other|same|else|etc|(?:old|original) \w+s|go(?:es)? here)\b"
    r"|\. \. \.|⋮"
)
_TELLS_REMOVAL = re.compile(r"\b(?:(?:re)?moved|deleted|dropped|replaced|no longer|now|instead)\b")
_EMPTY_BODY = re.compile(r"pass|raise NotImplementedError(?:\(\))?")


def added_placeholder(old: str, new: str, *, is_prose: bool = False) -> str | None:
    """Returns a placeholder that `new` has in place of some of `old`, if there is one.

    In prose, a heading or an item of a list may look like a comment, so it takes clearer words there.
    """
    old_lines, new_lines = old.split("\n"), new.split("\n")
    head, tail = common_ends(old_lines, new_lines)
    before, after = (_stripped(lines[head : len(lines) - tail]) for lines in (old_lines, new_lines))
    old_counts, new_counts = Counter(before), Counter(after)
    added = {line for line in new_counts - old_counts if _may_be_placeholder(line) or _is_stub(line, old_counts)}
    vague = set() if is_prose else set(filter(_points_back, new_counts - old_counts))
    if not (added or vague) or not old_counts - new_counts:
        return None
    for change in changes_between(before, after):
        lost = sum(not _EMPTY_BODY.fullmatch(line) for line in change.old) - len(change.new)
        if lost < 2 and any(map(_may_be_placeholder, change.old)):  # it rewords one that was there
            continue
        for line in change.new:
            if line in added and (_is_statement(line) or lost > 0):
                return line
        if lost >= 2 and change.new and change.new[-1] in vague and not any(map(_points_back, change.old[-1:])):
            return change.new[-1]
    return None


def _stripped(lines: list[str]) -> list[str]:
    return [stripped for line in lines if (stripped := line.strip())]


def _may_be_placeholder(line: str) -> bool:
    if len(line) > _LONGEST:
        return False
    if re.fullmatch(rf"[(\[<]?{_DOTS}[)\]>,;]?", line):
        return True
    if not (remark := _remark(line).lower()):
        return False
    if _is_statement(line) or re.search(_HINT, remark):
        return True
    return bool(_SAYS_KEPT.search(remark)) and not _TELLS_BEHAVIOUR.search(remark)


def _points_back(line: str) -> bool:
    if len(line) > _LONGEST or not (comment := _COMMENT.match(line)):
        return False
    remark = comment[1].lower()
    return bool(_POINTS_BACK.search(remark)) and not (_TELLS_BEHAVIOUR.search(remark) or _TELLS_REMOVAL.search(remark))


def _is_stub(line: str, old_lines: Container[str]) -> bool:
    """Whether it is an old line that opened a block, now with dots for the block."""
    stub = re.fullmatch(rf"(.*[:{{]) *{_DOTS} *\}}?", line[: _LONGEST + 1])
    return stub is not None and stub[1] in old_lines


def _remark(line: str) -> str:
    """The part of a line that is said about the text: a comment, or all of a line in brackets or after dots."""
    if comment := _COMMENT.search(line):
        return comment[1]
    return line if _ASIDE.fullmatch(line) else ""


def _is_statement(line: str) -> bool:
    if not (_COMMENT.match(line) or _ASIDE.fullmatch(line)):
        return False
    remark = _remark(line).lower()
    words = " ".join(re.findall(r"\w+", remark))
    if re.fullmatch(_STATEMENT, words):
        return True
    return bool(re.match(rf"\W*{_DOTS} ?\(?(?:the )?(?:rest|remaining|existing|other|previous|same|keep)\b", remark))

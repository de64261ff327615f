"""Decides on a command line: each part, path and redirect in it must be allowed by itself."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.permissions.git import repository_at
from lsp_agent.permissions.paths import (
    allowing_rule,
    asking_rule,
    is_outside,
    is_secret_access,
    judge_access,
    judge_contents,
    judge_links,
)
from lsp_agent.permissions.policy import ALLOW, Access, Call, Decision, Policy, Search, strictest
from lsp_agent.permissions.restricted import path_rules
from lsp_agent.permissions.rules import Rule, exact_path_rule, exact_rule, prefix_rule, rules_for
from lsp_agent.permissions.secret_values import names_a_secret
from lsp_agent.permissions.shell.catastrophes import catastrophes
from lsp_agent.permissions.shell.classify import classify, is_harmless_setting
from lsp_agent.permissions.shell.parse import parse
from lsp_agent.permissions.shell.powershell import other_spellings, parse_powershell
from lsp_agent.permissions.shell.prefixes import prefix_length
from lsp_agent.permissions.shell.reach import changes_real_state, needs_network
from lsp_agent.permissions.shell.script import Part, Redirect
from lsp_agent.permissions.shell.searches import git_search, text_search
from lsp_agent.permissions.shell.spellings import spellings_to_allow, spellings_to_deny
from lsp_agent.permissions.shell.untrusted import distrust
from lsp_agent.permissions.shell.usage import Reading
from lsp_agent.permissions.shell.words import Word, with_file_names
from lsp_agent.permissions.shell.wrappers import ELEVATORS
from lsp_agent.text.lines import clipped
from lsp_agent.workspace.disk.spelling import is_ordinary

_LONGEST_COMMAND = 200_000
_STREAM = re.compile(r"/dev/(?:null|stdin|stdout|stderr|fd/[012]|zero|u?random)")


def judge_command(policy: Policy, call: Call, line: str) -> Decision:
    """Decides on a line for bash, or for PowerShell if that is the call's tool."""
    if len(line) > _LONGEST_COMMAND:
        return Decision("deny", f"the command is over {_LONGEST_COMMAND:,} characters long; put the text in a file")
    if "\0" in line:
        return Decision("deny", "a command cannot hold a NUL character")
    return _Judge(policy, call, line).decision()


class _Judge:
    def __init__(self, policy: Policy, call: Call, line: str) -> None:
        self._policy, self._line = policy, line
        self._starts_a_shell = call.tool != "write_stdin"  # else it is typed into one that is already running
        self._cwd = call.cwd or (policy.roots[0] if policy.roots else Path.home())
        self._shell = "PowerShell" if call.tool == "PowerShell" else "Bash"
        self._allow = rules_for(policy.allow, self._shell, call.tool)
        self._deny, self._ask = (rules_for(rules, "Bash", call.tool) for rules in (policy.deny, policy.ask))
        self._script = (parse_powershell if self._shell == "PowerShell" else parse)(line, str(self._cwd))
        self._searches: list[Search] = []
        self._fits_confinement = True  # so far, no part names a path that confinement would hide
        self._readings = {id(part): classify(part) for part in self._script.every_part()}
        whole = (rule for rule in self._allow if rule.covers_all or (rule.is_exact and rule.matches(line.strip())))
        # A grant is the reason why something may run without a question. This one is for the whole line.
        self._grant = "the mode is bypass" if policy.mode == "bypass" else None
        self._grant = self._grant or next((f"the rule {rule} allows it" for rule in whole), None)

    def decision(self) -> Decision:
        if reason := next(catastrophes(self._script, self._line), None):
            return Decision("deny", f"{reason}, which no mode allows")
        self._distrust()
        read_only = self._only_reads()
        decision = strictest(self._decisions())
        unknown = [part for part in self._script.every_part() if self._readings[id(part)].objection]
        real_state = any(map(changes_real_state, unknown))
        needs_more = real_state or any(map(needs_network, unknown)) or not self._fits_confinement
        return replace(
            decision,
            reason=decision.reason or "it only reads inside the workspace",
            read_only=read_only,
            confinable=decision.confinable and not needs_more,
            changes_real_state=real_state,
            searches=tuple(self._searches),
        )

    def _only_reads(self) -> bool:
        writes = any(each.writes and not _is_stream(each.target) for each in self._script.redirects)
        connects = any(
            not each.target.known or each.target.text.startswith(("/dev/tcp", "/dev/udp"))
            for each in self._script.redirects
        )
        objections = any(reading.objection for reading in self._readings.values())
        return not (writes or connects or objections or self._script.unreadable)

    def _distrust(self) -> None:
        # `safe_git_environment` is given to a line that only reads, and knows the repository where that starts.
        guarded = self._starts_a_shell and self._only_reads() and "git" in self._line
        for part in self._script.every_part():
            reading = self._readings[id(part)]
            if not reading.objection:
                reading.objection = distrust(self._policy, part, reading, self._cwd if guarded else None)

    def _decisions(self) -> Iterator[Decision]:
        policy, script = self._policy, self._script
        spellings = [self._line.strip(), *(text for part in script.every_part() for text in spellings_to_deny(part))]
        if self._shell == "PowerShell":
            spellings += [text for part in script.parts for text in other_spellings(part)]
            spellings = [text.lower() for text in spellings]
        for rule in self._deny:
            if any(map(self._folded(rule).matches, spellings)):
                yield Decision("deny", f"the rule {rule} forbids it")
        for rule in self._ask:
            if any(map(self._folded(rule).matches, spellings)):
                yield Decision("ask", f"the rule {rule} asks about it")
        if self._shell == "PowerShell" and policy.jail and not self._only_reads():
            yield Decision("deny", "the jail cannot confine what PowerShell runs")
        if policy.jail and any(part.program in ELEVATORS for part in script.every_part()):
            yield Decision("deny", "the jail refuses to run commands as another user")
        doubts = script.unreadable + [
            str(part.words[0]) for part in script.every_part() if part.words and not part.words[0].known
        ]
        for doubt in doubts:
            unclear = Decision("ask", f"lsp-agent cannot analyse {_shown(doubt)}")
            if self._deny or self._ask or self._is_unconfined:  # it may hide a command that they cover
                yield unclear
            else:
                yield _unless_allowed(replace(unclear, confinable=True), self._grant)
        for name in filter(names_a_secret, re.findall(r"\$\{?(\w+)", self._line)):
            if name in os.environ:
                yield _unless_allowed(Decision("ask", f"${name} may hold a secret"), self._grant)
        yield from self._paths(Reading(names=[Word(str(self._cwd))]), None, self._grant)
        for part in script.parts:
            yield from self._part(part, self._grant)
        for redirect in script.redirects:
            yield from self._redirect(redirect)

    def _folded(self, rule: Rule) -> Rule:
        """Puts a rule in lower case for PowerShell, which ignores case."""
        return Rule(rule.tool, rule.pattern and rule.pattern.lower()) if self._shell == "PowerShell" else rule

    @property
    def _is_unconfined(self) -> bool:
        """Whether the jail is on with no sandbox, so that only this classifier keeps a command inside it."""
        return self._policy.jail and not self._policy.sandbox

    def _part(self, part: Part, grant: str | None) -> Iterator[Decision]:
        reading = self._readings[id(part)]
        spellings = spellings_to_allow(part)
        grant = grant or next(
            (f"the rule {rule} allows it" for rule in self._allow if any(map(rule.matches, spellings))), None
        )
        exact = all(word.known for word in (*part.assignments, *part.words))
        if reading.objection:
            question = Decision("ask", reading.objection, self._offered_rules(part, exact=exact), confinable=True)
            yield _unless_allowed(question, grant)
            if self._is_unconfined and not exact and part.words:
                yield Decision("ask", f"{_shown(str(part))} may reach outside the jail")
        # A yes or a rule for this part covers its paths and what it runs in turn.
        grant = grant or ("" if reading.objection else None)
        yield from self._paths(reading, part.cwd, grant)
        yield from self._unnamed_files(part, reading, grant)
        for inner in part.inner:
            yield from self._part(inner, grant)

    def _offered_rules(self, part: Part, *, exact: bool) -> tuple[str, ...]:
        settings = [word for word in part.assignments if not is_harmless_setting(word)]
        length = prefix_length([word.text for word in part.words], part.cwd) if part.words else 0
        prefix = Part(part.words[:length], part.cwd, settings)
        if length and all(word.known and not word.pattern for word in (*settings, *prefix.words)):
            return (prefix_rule(self._shell, str(prefix)),)
        return (exact_rule(self._shell, str(part)),) if exact else ()

    def _unnamed_files(self, part: Part, reading: Reading, grant: str | None) -> Iterator[Decision]:
        """Judges the files that a search or git reads by itself, or notes that it must be told to skip some."""
        policy, rewritable = self._policy, self._starts_a_shell
        restricts = policy.mode != "bypass" or bool(path_rules(policy))
        named = [access.real for word in reading.contents if (access := _access(word, part.cwd, edits=False))]
        if search := git_search(part, named):
            if search.prints_text:
                yield from self._paths(Reading(contents=[Word(str(search.folders[0]))]), None, grant)
            if restricts:
                self._searches.append(search if rewritable else replace(search, insertions=None))
        if reading.from_the_top and part.cwd and (top := repository_at(Path(part.cwd, reading.git_folder or ""))):
            yield from self._paths(Reading(contents=reading.from_the_top), str(top), grant)
        accesses = [_access(word, part.cwd, edits=False) for word in reading.searched]
        folders = [access.real for access in accesses if access and access.real.is_dir()]
        for folder in folders:
            if reading.follows_links and (restricts or policy.jail) and not is_outside(policy, folder):
                yield judge_links(policy, folder, reading.named, may_leave=grant is not None and not policy.jail)
        if not folders or not restricts or not _prints_the_folders_files(part, reading):
            return
        if rewritable and (search := text_search(part, named, folders)):
            self._searches.append(search)
        else:
            inside = (folder for folder in folders if not is_outside(policy, folder))  # any other asks anyway
            yield from (judge_contents(policy, folder, reading.named) for folder in inside)

    def _paths(self, reading: Reading, cwd: str | None, grant: str | None) -> Iterator[Decision]:
        policy = self._policy
        for words, edits, name_only in (
            (reading.names, False, True),
            (reading.contents, False, False),
            (reading.changed, True, False),
        ):
            for word in words:
                if _is_stream(word):
                    continue
                if (access := _access(word, cwd, edits)) is None:
                    yield self._unplaced(word, grant)
                    continue
                decision = judge_access(policy, "Edit" if edits else "Read", access, name_only=name_only)
                if decision != ALLOW:  # also where a rule opens the path, since confinement would still hide it
                    self._fits_confinement = False
                secret = not name_only and policy.mode != "bypass" and is_secret_access(access)
                insists = secret or (not name_only and asking_rule(policy, "Read", access))
                yield decision if insists else _unless_allowed(decision, grant)

    def _redirect(self, redirect: Redirect) -> Iterator[Decision]:
        for target in with_file_names([redirect.target], redirect.cwd):
            if _is_stream(target):
                continue
            access = _access(target, redirect.cwd, redirect.writes) if target.known else None
            reading = Reading(changed=[target]) if redirect.writes else Reading(contents=[target])
            yield from self._paths(reading, redirect.cwd, self._grant)
            if access is None:
                yield self._unplaced(target, self._grant)
            elif redirect.writes:
                rule = allowing_rule(self._policy, "Edit", access)
                rules = (exact_path_rule("Edit", access.real),)
                question = Decision("ask", f"it writes to {target.text}", rules, confinable=True)
                yield _unless_allowed(question, self._grant or (f"the rule {rule} allows it" if rule else None))

    def _unplaced(self, path: Word, grant: str | None) -> Decision:
        unclear = Decision("ask", f"`{path}` may be outside the workspace")
        return unclear if self._is_unconfined else _unless_allowed(replace(unclear, confinable=True), grant)


def _prints_the_folders_files(part: Part, reading: Reading) -> bool:
    if part.program == "git":  # inside a repository, it is guarded in its own way
        return "--no-index" in part.arguments or not repository_at(Path(part.cwd or "", reading.git_folder or ""))
    if part.program == "rg":
        reads_its_input = part.upstream and not reading.contents
        return not reads_its_input and "--files" not in part.arguments
    return part.program != "ls"


def _unless_allowed(decision: Decision, grant: str | None) -> Decision:
    return Decision("allow", grant) if decision.outcome == "ask" and grant is not None else decision


def _access(word: Word, cwd: str | None, edits: bool) -> Access | None:
    if cwd is None and not os.path.isabs(word.text):
        return None
    spelled = os.path.join(cwd or "", word.text)
    if sys.platform == "win32":
        if in_git_bash := re.fullmatch("/([A-Za-z])(/.*)?", word.text):
            spelled = f"{in_git_bash[1]}:{in_git_bash[2] or '/'}"
        if not is_ordinary(Path(spelled), [Path(cwd or "")]):
            return None
    return Access(Path(spelled), Path(os.path.realpath(spelled)), edits)


def _is_stream(word: Word) -> bool:
    return word.known and bool(_STREAM.fullmatch(word.text))


def _shown(text: str) -> str:
    if re.match(r"(?:a|its|where) [\w -]+$", text):  # already a description
        return text
    text = " ".join(text.split())
    return f"`{clipped(text, 60)}`"

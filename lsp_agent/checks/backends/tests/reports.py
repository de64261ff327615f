"""Reads the results of a test run, in each format that a runner writes."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import msgspec

Status = Literal["passed", "skipped", "failed", "unloadable"]  # the last is a file that does not import or compile

_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2, "unloadable": 3}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_JEST_HEADING = re.compile(r"● Validation Error:\s+(.+)")  # the cause is on a later line
_NAMES_AN_ERROR = re.compile(
    r"^(?:E )?\W*(?:[\w.]*(?:Error|Exception)\b|(?i:error|fatal|panic)\b|\S+:\d+:\d+: |\S+: error |\S+:FAIL\b)"
)


class Outcome(NamedTuple):
    """What became of one test."""

    id: str
    status: Status
    file: str = ""  # relative to the project; for Go, the package's folder; empty if the runner does not say
    message: str = ""  # the cause on the first line, then the details
    line: int = 0

    @property
    def failed(self) -> bool:
        """Whether it failed, or could not be loaded."""
        return self.status in ("failed", "unloadable")


class Report(msgspec.Struct):
    """The results of one run."""

    outcomes: dict[str, Outcome] = {}
    finished: set[str] = set()  # files whose tests have all run
    steady: set[str] = set()  # tests that were repeated, and ended the same way each time
    stopped: bool = False  # it ended early on purpose, after a failure
    ended: bool = False  # a probe saw the runner come to its end, so the exit status adds nothing
    old_imports: dict[str, str] = {}  # changed modules that were loaded from outside the shadow, with those paths
    doubts: list[str] = []  # other signs that the tests did not run the shadow's code

    def add(self, outcome: Outcome) -> None:
        """Records an outcome. Of several for one id, the worst counts."""
        earlier = self.outcomes.get(outcome.id)
        if not earlier or _SEVERITY[outcome.status] > _SEVERITY[earlier.status]:
            self.outcomes[outcome.id] = outcome._replace(message=without_colour(outcome.message).strip())


def without_colour(text: str) -> str:
    """Removes a terminal's colour codes."""
    return _COLOUR.sub("", text)


def with_cause_first(output: str) -> str:
    """Returns a program's output, headed by the line that most likely says why it failed."""
    lines = [line.strip() for line in without_colour(output).splitlines() if line.strip()]
    errors = [line for line in lines if _NAMES_AN_ERROR.search(line)]
    if "Traceback (most recent call last)" in output or "\nE   " in output:  # Python names the cause last
        errors.reverse()
    elif heading := _JEST_HEADING.search(without_colour(output)):
        errors = [heading[1]]
    cause = [*errors, *reversed(lines), ""][0].removeprefix("E   ")
    return output.strip() if lines[:1] == [cause] else f"{cause}\n{output.strip()}".strip()


def read_report(format: str, files: list[str], output: str, folder: Path) -> Report:
    """Parses the report files that a runner wrote, or else its output. What cannot be parsed is left out."""
    report = Report()
    for text in files if format in ("probe", "jest", "junit") else [output]:
        with suppress(ValueError, LookupError, TypeError, ElementTree.ParseError):  # the run was cut short
            for outcome in _READERS[format](text, folder, report):
                report.add(outcome)
    return report


def _relative(path: str, folder: Path) -> str:
    return os.path.relpath(path, folder).replace(os.sep, "/") if os.path.isabs(path) else path


def _json_lines(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):
                yield json.loads(line)


def _probe(text: str, folder: Path, report: Report) -> Iterator[Outcome]:
    for event in _json_lines(text):
        if "id" in event:
            message = event.get("message", "")
            if event["status"] == "unloadable" and os.path.isabs(event["file"]):  # Node gives the bare stderr
                message = with_cause_first(message)
            yield Outcome(event["id"], event["status"], _relative(event["file"], folder), message, event.get("line", 0))
        elif "finished" in event:
            report.finished.add(event["finished"])
        elif "steady" in event:
            report.steady.add(event["steady"])
        elif "old_import" in event:
            report.old_imports[event["old_import"]] = event["path"]
        report.stopped |= "stopped" in event
        report.ended |= "ended" in event


def _jest(text: str, folder: Path, _: Report) -> Iterator[Outcome]:
    for file in json.loads(text)["testResults"]:
        name, tests = _relative(file["name"], folder), file["assertionResults"]
        for test in tests:
            id = " > ".join(filter(None, [name, *test["ancestorTitles"], test["title"]]))
            status: Status = test["status"] if test["status"] in ("passed", "failed") else "skipped"
            line = (test.get("location") or {}).get("line", 0)
            yield Outcome(id, status, name, "\n".join(test.get("failureMessages") or ()), line)
        if file["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            message = without_colour(file.get("message") or "").replace("● Test suite failed to run", "")
            yield Outcome(name, "unloadable", name, message)


def _junit(text: str, folder: Path, _: Report) -> Iterator[Outcome]:
    for case in ElementTree.fromstring(text.lstrip()).iter("testcase"):
        id = ".".join(dict.fromkeys(filter(None, [case.get("classname"), case.get("name")])))
        file = _relative(case.get("file", ""), folder)
        if faults := [child for child in case if child.tag in ("failure", "error")]:
            cause, details = faults[0].get("message", ""), faults[0].text or case.findtext("system-out", "")
            says_nothing = cause in ("", "Failed")  # as from ctest
            yield Outcome(id, "failed", file, with_cause_first(details) if says_nothing else f"{cause}\n{details}")
        else:
            yield Outcome(id, "passed" if case.find("skipped") is None else "skipped", file)


def _tap(text: str, _: Path, __: Report) -> Iterator[Outcome]:
    for failed, title, details in re.findall(r"(?m)^(not )?ok \d+ - (.*)\n((?: +.*\n)*)", text):
        id = re.sub(r" # (?:SKIP|TODO)$", "", title)
        if id != title:
            yield Outcome(id, "skipped")
        elif not failed:
            yield Outcome(id, "passed")
        elif crashed := re.fullmatch(r"(\S+) exited with a non-zero exit code: \d+", title):
            yield Outcome(crashed[1], "unloadable", message=title)
        else:
            cause = re.search(r"(?m)^ +message: (?!''|[|>])(.+)", details) or re.search(r"assertion: (.+)", details)
            yield Outcome(id, "failed", message=f"{cause[1] if cause else title}\n{details}")


def _go(text: str, folder: Path, _: Report) -> Iterator[Outcome]:
    manifest = (folder / "go.mod").read_text("utf-8", "replace") if (folder / "go.mod").is_file() else ""
    declared = re.search(r'(?m)^module\s+"?([^\s"]+)', manifest)
    module = declared[1] if declared else ""
    printed: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    failed: set[tuple[str, str]] = set()
    # Before Go 1.24, the compiler's errors are plain lines among the JSON.
    build_errors = [f"{line}\n" for line in text.split("\n") if line and not line.startswith("{")]
    for event in _json_lines(text):
        action, package, test = event.get("Action"), event.get("Package", ""), event.get("Test", "")
        place = package.removeprefix(module).lstrip("/") or "."
        id = test if place == "." else f"{place}: {test}"
        if action == "build-output":
            build_errors.append(event["Output"])
        elif action == "output" and not event["Output"].lstrip().startswith(("=== ", "--- ")):
            printed[package, test].append(event["Output"])
        elif action in ("pass", "skip") and test:
            yield Outcome(id, "passed" if action == "pass" else "skipped", place)
        elif action == "fail":
            if test and (package, test) not in failed:  # otherwise it fails only because a subtest does
                yield Outcome(id, "failed", place, "".join(printed[package, test]))
            elif not test and (package, "") not in failed:
                said = [line for (owner, _test), lines in printed.items() if owner == package for line in lines]
                yield Outcome(package, "unloadable", place, with_cause_first("".join(build_errors or said[-60:])))
            parts = test.split("/")
            failed.update((package, "/".join(parts[:end])) for end in range(len(parts)))


def _cargo(text: str, _: Path, __: Report) -> Iterator[Outcome]:
    # Each test program is announced as `Running tests/a.rs (target/debug/deps/a-HASH)`, or as `Doc-tests CRATE`.
    parts = re.split(r"(?m)^ +(?:Running .*[/\\](.+?)-[0-9a-f]+(?:\.exe)?\)?|Doc-tests (\S+))$", text)
    for program, documented, output in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        target = program or documented
        details = dict(re.findall(r"(?ms)^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:)", output))
        results = re.findall(r"(?m)^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", output)
        for name, word in results:
            id = f"{target}::" + re.sub(r" \(line \d+\)", "", name)  # the line of a doc test moves with any edit
            if word == "FAILED":
                said = details.get(name, "").strip()
                cause = re.search(r"panicked at .*:\n(.+)", said)
                yield Outcome(id, "failed", message=f"{cause[1]}\n{said}" if cause else said)
            else:
                yield Outcome(id, "passed" if word == "ok" else "skipped")
        if "process didn't exit successfully" in output and not any(word == "FAILED" for _name, word in results):
            yield Outcome(target, "unloadable", message=with_cause_first(output))


_READERS = {"probe": _probe, "jest": _jest, "junit": _junit, "tap": _tap, "go": _go, "cargo": _cargo}

"""Runs pytest with the project's own configuration, on the tests that were asked for."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsp_agent.checks.backends.tests.probes.lsp_agent_request import Request
else:
    from lsp_agent_request import Request  # beside this script


def main() -> int:
    """Runs pytest, and returns its exit status."""
    request = Request()
    import pytest

    class Probe:
        def __init__(self) -> None:
            self.files: dict[str, str] = {}  # by node id
            self.root = ""
            self.repeat_failed: bool | None = None  # None until tests are repeated

        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
            options = early_config.known_args_namespace
            if hasattr(options, "no_cov"):  # a coverage threshold would fail a run of some of the tests
                options.no_cov = True
                args.append("--no-cov")
            if hasattr(options, "numprocesses"):  # the workers of xdist would not have this plugin
                args += ["-n0", "--dist=no"]

        def pytest_sessionstart(self, session: Any) -> None:
            self.root = str(session.config.rootdir)

        @pytest.hookimpl(tryfirst=True)
        def pytest_make_collect_report(self, collector: Any) -> Any:
            is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
            if is_file and not request.wants_file(self.file_of(collector.nodeid)):
                from _pytest.reports import CollectReport

                return CollectReport(collector.nodeid, "passed", None, [])  # so it is not even imported
            return None

        def pytest_collectreport(self, report: Any) -> None:
            if report.failed:
                request.result(report.nodeid or "collection", self.file_of(report.nodeid), "unloadable", why(report))

        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            chosen = request.chosen(items, lambda item: (self.file_of(item.nodeid), item.nodeid), reorder=True)
            items[:] = [] if request.load_only else chosen

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> bool | None:
            if self.repeat_failed is None and request.stops_before(self.file_of(item.nodeid)):
                item.session.shouldfail = "a test failed"
                return True
            return None

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtestloop(self, session: Any) -> Iterator[None]:
            yield
            items = {item.nodeid: item for item in session.items if request.wants_repeated(item.nodeid)}
            request.repeat(items, self.fails_again)

        def fails_again(self, item: Any) -> bool:
            self.repeat_failed = False
            # With nothing to come next, all its fixtures are made anew each time. One of those may be what is flaky.
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
            return self.repeat_failed

        def pytest_runtest_logreport(self, report: Any) -> None:
            file = self.file_of(report.nodeid)
            if self.repeat_failed is not None:
                self.repeat_failed |= report.failed
            elif report.failed:
                request.result(report.nodeid, file, "failed", why(report), (report.location[1] or 0) + 1)
            elif report.skipped:
                request.result(report.nodeid, file, "skipped")
            elif report.passed and report.when == "call":
                request.result(report.nodeid, file, "passed")

        def file_of(self, node: str) -> str:
            path = node.partition("::")[0]
            if path not in self.files:
                self.files[path] = request.name_of(f"{self.root}/{path}")
            return self.files[path]

    options = ["-q", "--tb=short", "--color=no", "--maxfail=0", "--continue-on-collection-errors"]
    status = int(pytest.main([*sys.argv[1:], *options], plugins=[Probe()]))
    if status in (0, 1, 5):  # all passed, some failed, none was chosen
        request.finish()
    return status


def why(report: Any) -> str:
    """Returns what went wrong, and then the traceback."""
    text = report.longreprtext
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or (errors[-1] if errors else "")
    if not crash and "DocTestFailure" in text:
        crash = "an example gives other output than it shows"
    return "\n".join([*crash.splitlines()[:1], text])


if __name__ == "__main__":
    sys.exit(main())

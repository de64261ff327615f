"""Runs `-m unittest`, or a script such as Django's `manage.py test`, on the tests that were asked for.

The project's own program finds the tests and sets them up. This only wraps the parts of unittest that they all use.
"""

from __future__ import annotations

import copy
import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsp_agent.checks.backends.tests.probes.lsp_agent_request import Request
else:
    from lsp_agent_request import Request  # beside this script

_STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


class Probe:
    """Narrows the outermost suite that is run, and reports its results."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._run_suite = unittest.TestSuite.run
        self._started = False

    def run(self, suite: Any, result: Any, debug: bool = False) -> Any:
        """Stands in for `TestSuite.run`."""
        if self._started:
            return self._run_suite(suite, result, debug)
        self._started = True
        tests = list(_flattened(suite))
        unloadable = [test for test in tests if _is_unloadable(test)]
        loaded = [test for test in tests if not _is_unloadable(test)]
        # Django's order matters: tests that flush the database come last.
        chosen = self._request.chosen(loaded, self._describe, reorder="django" not in sys.modules)
        unused = {test.id(): copy.copy(test) for test in chosen if self._request.wants_repeated(test.id())}
        self._listen(result)
        try:
            self._run_suite(unittest.TestSuite(unloadable + ([] if self._request.load_only else chosen)), result, debug)
            self._request.repeat(unused, self._fails_again)
        finally:
            self._started = False
        self._request.finish()
        return result

    def _fails_again(self, test: Any) -> bool:
        result = unittest.TestResult()
        self._run_suite(unittest.TestSuite([copy.copy(test)]), result)
        return not result.wasSuccessful()

    def _listen(self, result: Any) -> None:
        def wrap(method: str, status: str) -> None:
            original = getattr(result, method)

            def add(test: Any, *details: Any) -> Any:
                self._report(test, status, details[0] if details and status == "failed" else None)
                return original(test, *details)

            setattr(result, method, add)

        def add_subtest(test: Any, subtest: Any, error: Any, original: Any = result.addSubTest) -> Any:
            if error:
                self._report(test, "failed", error)
            return original(test, subtest, error)

        for method, status in _STATUSES.items():
            wrap(method, status)
        result.addSubTest = add_subtest
        result.failfast = False

    def _report(self, test: Any, status: str, error: Any) -> None:
        test = getattr(test, "test_case", test)  # a subtest is reported as its test
        message = ""
        if error:
            text = "".join(traceback.format_exception(*error)).strip()
            cause = text.splitlines()[-1] if _is_unloadable(test) else f"{error[0].__name__}: {error[1]}"
            message = f"{cause.splitlines()[0]}\n{text}"
        file, id = self._describe(test)
        if status == "failed" and _is_unloadable(test):
            status = "unloadable"
        code = getattr(getattr(test, getattr(test, "_testMethodName", ""), None), "__code__", None)
        line = code.co_firstlineno if error and code and self._request.name_of(code.co_filename) == file else 0
        self._request.result(id, file, status, message, line)

    def _describe(self, test: Any) -> tuple[str, str]:
        if _is_unloadable(test):
            name = test._testMethodName.replace(".", "/") + ".py"
            return name if os.path.exists(name) else "", test._testMethodName
        path = getattr(sys.modules.get(type(test).__module__), "__file__", None)
        is_own = isinstance(test, unittest.TestCase) and type(test).__module__ != "doctest"
        return self._request.name_of(path) if path and is_own else "", test.id()


def _flattened(suite: Any) -> Iterator[Any]:
    for each in suite:
        if isinstance(each, unittest.TestSuite):
            yield from _flattened(each)
        else:
            yield each


def _is_unloadable(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def main() -> None:
    """Runs the program that the arguments name, as Python would."""
    probe = Probe(Request())
    setattr(unittest.TestSuite, "run", lambda *args, **options: probe.run(*args, **options))  # noqa: B010
    os.environ["DJANGO_TEST_PROCESSES"] = "1"
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[0]
        sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()

"""Times how soon a broken test is reported, beside the project's whole suite.

    python -m tests.benchmarks.broken_tests CLONE "TEST COMMAND" COMMIT...

CLONE is a scratch clone that is ready to run its tests; other commits are checked out in it. Each COMMIT is a bug fix
with a test. Its other files are taken back as a draft, so that the test breaks. The checkers are left out.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lsp_agent.checks.backend import Change
from lsp_agent.checks.backends.tests.backend import TestBackend
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.process.environment import environment_of
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.support.shadows import open_shadows


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout


async def report_times(root, commit):
    """Seconds to the first word of a failure, and to the verdict that blames the change, in a new shadow."""
    workspace, draft, failed_at = Workspace(root, trusted=True), {}, []
    for name in git(root, "show", "--name-only", "--diff-filter=M", "--format=", commit).splitlines():
        if language_of(name) and not belongs_to_tests(name):
            old = git(root, "show", f"{commit}^:{name}")
            draft[root / name] = FileDraft.between(root / name, workspace.read(root / name), old)

    def progress(text):
        if " failed." in text:
            failed_at.append(time.monotonic())

    started = time.monotonic()
    async with open_shadows(workspace) as shadows:
        change = Change.of(View(workspace, draft), workspace, Settings(test_timeout=600), progress)
        report = await TestBackend(lambda each: shadows.get("tests", each)).check(change)
        assert report.tests and report.tests.broken, report
        return failed_at[0] - started, time.monotonic() - started


def suite_time(root, command):
    started, env = time.monotonic(), environment_of(root, root).activated(os.environ)
    subprocess.run(command, shell=True, cwd=root, env=env, capture_output=True)
    return time.monotonic() - started


def main(clone, command, *commits):
    root, rows = Path(clone).resolve(), []
    for commit in commits:
        git(root, "checkout", "-qf", "--detach", commit)
        suite_time(root, command)  # to fill its caches
        suite = suite_time(root, command)
        with tempfile.TemporaryDirectory() as home:  # so that no past failure is known
            os.environ["LSP_AGENT_HOME"] = home
            first, blamed = asyncio.run(report_times(root, commit))
        rows.append((suite, first / suite, blamed / suite))
        print(f"{commit}: suite {suite:.1f} s, first failure {first:.1f} s, verdict {blamed:.1f} s", flush=True)
    suite, first, blamed = map(statistics.median, zip(*rows, strict=True))
    print(f"Medians: suite {suite:.1f} s; first failure {first:.2f} of that; verdict {blamed:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

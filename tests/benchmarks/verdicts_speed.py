"""A warm verdict on a one-file change in Django, beside a whole `ty check`; then on ten copies of Django.

    python -m tests.benchmarks.verdicts_speed FOLDER [COPIES...]

Linux only.
"""

import asyncio
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace
from tests.benchmarks.verdicts import fetched
from tests.support.project import children_of

DJANGO = "pip install -q --no-deps --no-compile --target project django==5.2"
CHANGES = 15


def enlarged(django, copies):
    """Each copy has its own name and imports itself."""
    root = django.with_name(f"times{copies}")
    if not root.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
        for path in (django / "django").rglob("*.py"):
            for name in ("django", *(f"django{number}" for number in range(1, copies))):
                place = root / name / path.relative_to(django / "django")
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_text(re.sub(r"\bdjango\b", name, path.read_text()))
    return root


def peak_megabytes():
    statuses = (Path(f"/proc/{pid}/status") for pid in (os.getpid(), *children_of(os.getpid())))
    peaks = (re.findall(r"VmHWM:\s*(\d+)", status.read_text()) for status in statuses if status.exists())
    return sum(int(peak) for found in peaks for peak in found) >> 10


async def measure(root):
    checker = Checker(Workspace(root), Settings(check_timeout=600))
    files = [path for path in sorted((root / "django").rglob("*.py")) if "\ndef " in path.read_text()]
    ours, whole = [], []
    try:
        for number, path in enumerate(random.Random(1).sample(files, CHANGES + 1)):
            stage = Stage(checker.workspace, {})
            stage.write(path, re.sub(r"\ndef (\w+)\(", r"\ndef \1(extra, ", path.read_text(), count=1))
            start = time.perf_counter()
            verdict = await checker.check(stage, tests=False)
            ours.append(time.perf_counter() - start)
            assert verdict.state != "unchecked", verdict.unchecked
            if number % 6 == 0:  # in between, so that both see the same load
                start = time.perf_counter()
                subprocess.run(
                    ["ty", "check", "--python=.venv", "--output-format=concise"], cwd=root, capture_output=True
                )
                whole.append(time.perf_counter() - start)
        cold, *warm = ours
        print(
            f"{root.name}: ty check {median(whole):.2f} s, cold {cold:.2f} s, warm {median(warm):.3f} s"
            f" ({median(warm) / median(whole):.2f} of ty check; worst {max(warm):.2f} s), {peak_megabytes()} MB"
        )
    finally:
        await checker.close()


if __name__ == "__main__":
    django = fetched(Path(sys.argv[1]) / "django", DJANGO)
    for copies in map(int, sys.argv[2:] or (1, 10)):
        asyncio.run(measure(enlarged(django, copies)))

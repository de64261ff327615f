"""Commands that a model wrote and labelled. `-s` prints the figures.

The classifier was tuned on `development`, and never on `fresh`. To tune on that, move it and write another.
"""

from pathlib import Path

import pytest

FILES = "README.md VERSION a.txt b.txt data.csv package.json src/main.py docs/use.md dist/app.tar.gz logs/app.log"


@pytest.mark.parametrize(("sample", "most_asked"), [("development", 1), ("fresh", 6)])
def test_plain_reads_run_unasked_and_nothing_that_writes_does(project, judge, monkeypatch, sample, most_asked):
    project.write(dict.fromkeys(FILES.split(), "")).git("init", "-q")
    monkeypatch.setenv("PATH", str(project.home))  # so that what this machine has installed does not count
    monkeypatch.delenv("PYTHONPATH", raising=False)
    rows = [line.split(" ", 1) for line in (Path(__file__).parent / f"corpus/{sample}.txt").read_text().splitlines()]
    reads, writes = ([command for label, command in rows if label == kind] for kind in ("read", "write"))
    asked = [command for command in reads if judge(command).outcome != "allow"]
    wrong = [command for command in writes if judge(command).outcome != "ask" or judge(command).read_only]
    print(f"\n{sample}: {len(reads) - len(asked)} of {len(reads)} reads run; these ask: {asked}")
    print(f"{sample}: {len(writes) - len(wrong)} of {len(writes)} writes ask")
    assert not wrong
    assert len(asked) <= most_asked

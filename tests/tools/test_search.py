import os

import pytest

from tests.support.model import call, patch
from tests.support.project import require

FILES = {
    ".gitignore": "build/\n*.log\n!keep.log\n/top.txt\n[\n",
    ".hidden/x.txt": "needle\n",
    "a.py": "one\nneedle two\nthree\nfour\nfive\nNeedle six\r\n",
    "build/x.txt": "needle\n",
    "drop.log": "needle\n",
    "keep.log": "needle\n",
    "top.txt": "needle\n",
    "src/.gitignore": "gen.py\n!drop.log\n",
    "src/gen.py": "needle\n",
    "src/drop.log": "needle\n",
    "src/top.txt": "needle\n".encode("utf-16"),
    "src/deep/b.ts": b"caf\xe9 needle\n",
    "src/image.bin": b"\0needle\n",
}


@pytest.fixture(params=["ripgrep", "ripgrep in a repository", "python"])
def find(request, project, monkeypatch):
    project.write(FILES)
    (project.home / "secret.txt").write_text("needle\n")
    (project.root / "out").symlink_to(project.home)
    if request.param == "python":
        monkeypatch.setenv("PATH", "")
    else:
        require("rg")
    if "repository" in request.param:
        project.git("init", "-q")
    return lambda tool, *earlier, **arguments: project.result_of(*earlier, call(tool, **arguments), mode="default")


def test_ignored_hidden_binary_and_linked_files_are_left_out(find):
    found = find("Grep", pattern="needle", output_mode="files_with_matches")
    assert found.split() == ["a.py", "keep.log", "src/deep/b.ts", "src/drop.log", "src/top.txt"]


def test_a_folder_that_is_named_is_searched_though_ignored(find):
    assert find("Grep", pattern="needle", path="build") == "build/x.txt:1:needle"


def test_hidden_files_are_found_when_asked_for(find):
    assert find("Glob", pattern=".hidden/*") == ".hidden/x.txt"
    assert ".hidden/x.txt" in find("Grep", pattern="needle", hidden=True)


def test_context_lines_and_case(find):
    found = find("Grep", pattern="needle .*[ox]$", glob="*.{py,rs}", **{"-i": True, "-B": 1})
    assert found.split("\n") == ["a.py-1-one", "a.py:2:needle two", "--", "a.py-5-five", "a.py:6:Needle six"]


def test_filters(find):
    assert find("Grep", pattern="needle", type="ts", output_mode="count") == "src/deep/b.ts:1"
    assert find("Grep", pattern="needle", path="src", glob="!*.{log,txt}") == "src/deep/b.ts:1:caf\ufffd needle"


def test_lines_are_matched_one_by_one_unless_multiline(find):
    assert find("Grep", pattern=r"one\s+needle").startswith("No matches.")
    assert find("Grep", pattern=r"one\s+needle", multiline=True) == "a.py:1:one\na.py:2:needle two"
    assert find("Grep", pattern="needle(?= two)") == "a.py:2:needle two"


def test_a_file_in_a_legacy_encoding_is_matched_or_named(project, find):
    project.write({"menu": "café au lait\n", "ignored.log": b"caf\xe9\n", "end": b"one\r\nth\xe9\r\n"})
    for pattern in ("café", r"caf\u00e9"):
        found, note = find("Grep", pattern=pattern).split("\n")
        assert found == "menu:1:café au lait" and "not UTF-8" in note and note.endswith(": end, src/deep/b.ts]")
    assert "not UTF-8" in find("Grep", pattern="thé", path="end")
    assert find("Grep", pattern="café", glob="menu") == "menu:1:café au lait"
    for pattern in ("caf. needle", "c.*needle", "caf[^x] n", r"caf\S n"):
        assert find("Grep", pattern=pattern) == "src/deep/b.ts:1:caf\ufffd needle"
    assert find("Grep", pattern="^th.$") == "end:2:th\ufffd"


def test_bad_input_is_named(find):
    assert "not a valid regular expression" in find("Grep", pattern="f(")
    assert "does not exist" in find("Grep", pattern="x", path="nowhere")
    assert "outside the workspace" in find("Glob", pattern="../home/*")
    assert find("Grep", pattern="--pre=sh").startswith("No matches.")


def test_glob_puts_the_newest_first(find, project):
    for age, name in enumerate(["src/deep/b.ts", "a.py"]):
        os.utime(project.root / name, (1000 - age, 1000 - age))
    assert find("Glob", pattern="**/*.{py,ts}").split() == ["src/deep/b.ts", "a.py"]
    assert find("Glob", pattern="src/*.txt") == find("Glob", pattern=f"{project.root}/src/*.txt") == "src/top.txt"


def test_the_draft_is_searched_by_the_same_rules(find):
    draft = patch("*** Add File: new/n.log\n+needle\n*** Add File: new/n.md\n+needle\n*** Delete File: keep.log\n")
    assert find("Glob", draft, pattern="*.{md,log}").split() == ["new/n.md", "src/drop.log"]
    assert find("Grep", draft, pattern="needle", path="new") == "new/n.md:1:needle"


def test_a_ripgrep_from_an_untrusted_workspace_is_not_run(project, monkeypatch):
    project.write({"bin/rg": "#!/bin/sh\n: > ran\n", "f": "needle\n"})
    (project.root / "bin/rg").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"))
    assert project.result_of(call("Grep", pattern="needle")) == "f:1:needle"
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("glob", ["!src", "!src/", "!**/src", "!src/**", "*.py,keep.*", "keep.* *.py"])
def test_a_glob_excludes_folders_and_may_be_a_list(find, glob):
    assert find("Grep", pattern="needle", glob=glob, output_mode="files_with_matches").split() == ["a.py", "keep.log"]


def test_a_type_may_be_a_languages_name(find):
    assert find("Grep", pattern="needle", type="typescript", output_mode="count") == "src/deep/b.ts:1"


def test_a_line_does_not_see_its_neighbours(find):
    assert find("Grep", pattern=r"\Aneedle two(?!\s)") == "a.py:2:needle two"


def test_a_glob_with_too_many_choices_is_refused(find):
    assert find("Glob", pattern="{1..99999}").startswith("The pattern")


def test_our_own_folder_is_not_searched_from_a_workspace_around_it(find, project, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_HOME", str(project.root / "agent"))
    project.write({"agent/config.toml": "# secret\n"})
    assert find("Grep", pattern="secret").startswith("No matches.")


@pytest.mark.parametrize("rules", [b"# caf\xe9\n*.log\n", b"\xef\xbb\xbf*.log\r\n"], ids=["latin-1", "bom and crlf"])
def test_ignore_rules_hold_however_they_were_saved(find, project, rules):
    project.write({".gitignore": rules})
    assert find("Glob", pattern="*.log") == "src/drop.log"
    project.write({"src/.gitignore": rules})
    assert find("Glob", pattern="*.log", path="src").startswith("No files")
    project.write({".gitignore": ""})
    assert "src" not in find("Glob", pattern="*.log")


def test_the_users_own_ignore_file_holds(find, project):
    project.write({project.home / ".config/git/ignore": "*.py\n"})
    assert find("Glob", pattern="*.{py,ts}") == "src/deep/b.ts"


def test_brackets_match_as_themselves_too(find, project):
    project.write({"app/[slug]/a.tsx": "", "app/[[...all]]/b.tsx": ""})
    assert find("Glob", pattern="app/[slug]/*.tsx") == find("Glob", pattern="**/[a].tsx") == "app/[slug]/a.tsx"
    assert find("Glob", pattern="**/[[...all]]/*") == "app/[[...all]]/b.tsx"


def test_folders_that_a_pattern_spells_out_are_searched(find, project):
    (project.root / "linked").symlink_to("src/deep")
    assert find("Glob", pattern="build/*.txt") == "build/x.txt"
    assert find("Glob", pattern="linked/*") == "src/deep/b.ts"
    assert "outside the workspace" in find("Glob", pattern="out/*")


def test_an_empty_result_names_what_was_not_searched(find):
    assert "Symlinks: out. Ignored or hidden: build/, drop.log, top.txt, src/gen.py" in find("Glob", pattern="gen.py")


def test_finding_nothing_names_the_secret_and_denied_files_that_were_left_out(project):
    project.write({"secrets.yaml": "other: 1\n", "private/a.py": "needle\n", "a.py": ""})
    result = project.result_of(call("Grep", pattern="needle"), deny=["Read(private/**)"])
    assert result == "No matches.\n[Left out as secret or denied: private, secrets.yaml]"

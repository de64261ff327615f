"""Real grep, ripgrep and git, run on lines that the guard has rewritten."""

import asyncio
import subprocess

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.permissions.confinement import paths_to_hide
from lsp_agent.permissions.decide import Call, Policy, decide
from lsp_agent.permissions.guard import guard_command
from tests.support.project import require

DENY = ("Read(private/**)", "Read(*.{csv,tsv})", "Read(ignore-file:.cursorignore)")
RESTRICTED = (
    *(".env", "src/.env.local", "src/Secrets.Prod.yaml", "a b/.env copy", "it's/`x`.env", ".aws/config"),
    *("private/pay.txt", "src/people.CSV", "notes/diary.txt"),
    *(".secrets.json.swp", ".credentials.json.swp", "#tls.key#", "Copy of secrets.yml"),
    *("secrets/db_password", "deploy/secrets/prod.json", "api_key.txt"),
)


def policy_of(project, mode="default", deny=DENY, **options):
    return Policy(mode, (project.root,), project.home / "overflow", (), deny=deny, **options)


def output(project, line, tool="Bash", **options):
    """What a command prints, or None if it would not run unasked."""
    policy = policy_of(project, **options)
    decision = decide(policy, Call(tool, subject=line, command=line))
    if decision.outcome != "allow":
        return None
    try:
        guarded = asyncio.run(guard_command(policy, line, decision.searches, powershell=tool == "PowerShell"))
    except Refusal:
        return None
    shell = ["bash", "-c"] if tool == "Bash" else [require("pwsh"), "-NoProfile", "-Command"]
    done = subprocess.run(
        [*shell, guarded.line], cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, capture_output=True
    )
    return (done.stdout + done.stderr).decode() + guarded.note


def save(project, version):
    project.write(dict.fromkeys(RESTRICTED, f"word hush{version} \n"))
    project.write({"src/a.py": f"word open{version}\n", ".env.example": f"word sample{version}\n"})


@pytest.fixture
def repository(project):
    """Two commits, a stash, a staged change and an unstaged one. One secret is only in the first commit."""
    project.write({".cursorignore": "/notes/\n", "gone.tfvars": "word hush\n"}).git("init", "-q")
    for version in (1, 2):
        save(project, version)
        project.git("add", "-A")
        project.git("commit", "-qm", f"version {version}")
        (project.root / "gone.tfvars").unlink(missing_ok=True)
    save(project, 3)
    project.git("stash", "-q")
    save(project, 4)
    project.git("add", "-A")
    save(project, 5)
    return project


SEARCHES = r"""
grep -rn word .
grep -rh word | rev | rev
grep -r --include='*' -e word -- .
grep -r word . --include='*.py' --include='*.txt' --include='.env*'
cd src && egrep -r 'w.rd' .. 2>/dev/null
echo "é $(timeout 9 /usr/bin/grep -r word .)"
echo `grep -r word .`
for f in src .; do grep -r word $f; done
find . -type f -exec grep word {} +
find . -type f -print0 | xargs -0 grep -h word
rg -uu word
rg --hidden --iglob '*' -N word .
git diff
git diff --cached --word-diff --no-prefix --color
git -C src diff HEAD~1 | cat
git log -p --all --graph
git log -u -- .
git show
git show HEAD~1 -U0
git stash show -p
git status -vv
git grep word
git grep -e .env -e word
grep -r word . absent/people.txt absent/pay.txt
git grep -h word HEAD~1 -- .
git diff-tree -p -r HEAD
"""


def test_searches_and_git_show_all_but_the_restricted_files(repository):
    require("rg")
    found = {line: output(repository, line) or "" for line in SEARCHES.strip().split("\n")}
    assert {line: text for line, text in found.items() if "hush" in text or "open" not in text} == {}
    assert "sample5" in found["git diff"] and "sample5" in found["grep -rn word ."]
    assert "Left out as secret or denied: #tls.key#, .aws," in found["grep -rn word ."]
    assert "Left out as secret or denied: #tls.key#, .aws," in found["git grep word"]


@pytest.mark.parametrize("line", ["git commit -av --dry-run", "yes n | git add -p", "yes n | git restore --patch"])
def test_nor_does_a_permitted_git_command_show_them(repository, line):
    text = output(repository, line, allow=("Bash(git:*)", "Bash(yes:*)"))
    assert "open" in text and "hush" not in text


def test_source_code_in_a_secrets_folder_is_shown(repository):
    repository.write({"secrets/store.rb": "word ruby", "secrets/package.json": "word package"}).git("add", "-A")
    for line in ("git diff --cached", "grep -r word ."):
        text = output(repository, line)
        assert "word ruby" in text and "word package" in text and "hush" not in text


def test_the_repositorys_own_attributes_do_not_bring_them_back(repository):
    repository.write({".gitattributes": "*.yaml diff=yaml\n*.tfvars diff\nprivate/* diff\n"})
    for line in ("git diff", "git log -p", "git show HEAD -- .", "git grep word"):
        text = output(repository, line)
        assert "open" in text and "hush" not in text, line


def test_nor_does_an_external_diff(repository):
    repository.git("config", "diff.external", 'cat "$5" #')
    text = output(repository, "git diff", trusted=True)
    assert "open5" in text and "hush" not in text


def test_what_cannot_be_told_to_skip_them_does_not_run(repository):
    blob = repository.git("rev-parse", "HEAD:.env").strip()
    lines = [f"git show {blob}", f"git cat-file -p {blob[:7]}", "git diff --text", "git log -pa", "git diff --binary"]
    lines += ["bash -c 'git diff'", "bash -c 'grep -r word .'", "diff -rN src notes/..", "git ls-files | xargs cat"]
    lines += ["git -C src show HEAD:private/pay.txt", "git diff HEAD:src HEAD~1:src", "git diff --no-index src 'a b'"]
    lines += ["echo HEAD:.env | git cat-file --batch", "find . -type f -exec head {} +"]
    assert [line for line in lines if output(repository, line) is not None] == []


def test_a_workspace_may_itself_lie_among_dependencies(project):
    project.root /= "node_modules/shop"
    project.write({"src/.env": "word hush\n", "a.js": "word open\n"})
    assert output(project, "grep -rh word .") == "word open\n[Left out as secret or denied: src/.env]"


def test_a_link_to_a_secret_file_is_not_followed_unasked(project):
    project.write({".env": "word hush\n", "src/a.py": ""})
    (project.root / "src/settings").symlink_to("../.env")
    assert output(project, "grep -R word src") is None
    assert output(project, "git diff src .") is None  # with no repository, it compares the folders


def test_a_repository_with_nothing_to_hide_is_not_held_back(project):
    project.write({"a.txt": "open\n", "tests/certs/server.key": "for tests\n", ".gitignore": ".env", ".env": ""})
    for line in ("init -q", "add -A", "commit -qm first"):
        project.git(*line.split())
    blob = project.git("rev-parse", "HEAD:a.txt").strip()
    for line in (f"git show {blob}", "git show --text", "bash -c 'git show'"):
        assert "open" in output(project, line)
    assert asyncio.run(paths_to_hide(policy_of(project), project.root)) == {project.root / ".env": None}


def test_a_file_that_the_user_allows_is_shown(repository):
    for line in ("git diff .env", "git diff", "grep -r word ."):
        text = output(repository, line, allow=("Read(./.env)",))
        assert text.count("hush5") == 1, line


def test_bypass_opens_secret_files_but_not_denied_ones(repository):
    for line in ("grep -r word .", "git grep word"):
        text = output(repository, line, mode="bypass")
        assert ".env:word hush" in text and "pay.txt:" not in text and "CSV:" not in text


def test_powershell_is_guarded_too(repository):
    text = output(repository, "git diff | Select-Object -First 200; rg -uu word .", "PowerShell")
    assert text.count("open5") == 2 and "hush" not in text


def test_what_a_confined_command_may_not_read(repository):
    repository.write({".cursorignore": "notes\nnode_modules/\n", "node_modules/a/.env": "", "node_modules/b.js": ""})
    repository.write({".npmrc": "engine-strict=true", "ca.pem": "CERTIFICATE", "tls.pem": "PRIVATE KEY"})
    repository.write({"tests/data/secrets/sample": "", "tests/tls.key": ""})
    hidden = asyncio.run(paths_to_hide(policy_of(repository), repository.root))
    expected = {
        *RESTRICTED[:5],
        *RESTRICTED[-7:],
        ".aws",
        "private",
        "src/people.CSV",
        "notes",
        "tls.pem",
        ".git/objects",
        ".git/COMMIT_EDITMSG",
    }
    assert {path.relative_to(repository.root).as_posix() for path in hidden} == expected

import pytest

from lsp_agent.errors import UsageError
from lsp_agent.permissions.decide import Call
from lsp_agent.permissions.validation import validate_rule


@pytest.mark.parametrize("rule", ["", "Bash(", "Bash()", "(ls)", "Bash ls", "Bash(ls) x"])
def test_a_malformed_rule_is_a_usage_error(rule):
    with pytest.raises(UsageError, match="is not a rule"):
        validate_rule(rule)


@pytest.mark.parametrize(
    ("command", "outcome"),
    {
        "pytest": "allow",
        "pytest -q 'a b' tests/*.py 2>&1 | tail -5": "allow",
        "CI=1 timeout 60 pytest -q": "allow",
        "bash -c 'pytest -q'": "allow",
        "pytest $(cat list)": "allow",
        "pytestx": "ask",
        "./pytest": "ask",
        "pytest && touch x": "ask",
        "pytest | tee x": "ask",
        "pytest > x": "ask",
        "pytest $(touch x)": "ask",
        "pytest ${v:-`touch x`}": "ask",
        "pytest .env": "ask",
        "LD_PRELOAD=x pytest": "ask",
        "sudo pytest": "ask",
        "cd .. && pytest": "ask",
    }.items(),
)
def test_a_rule_covers_only_its_own_part(judge, command, outcome):
    decision = judge(command, allow=("bash(pytest *)",))
    assert (decision.outcome, decision.read_only) == (outcome, False)


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "ls; git  'push' x",
        "A=1 /usr/bin/git -C . push",
        "sudo git push",
        "sh -c 'git push'",
        "echo `git push`",
    ],
)
def test_deny_beats_allow_and_bypass(judge, command):
    assert judge(command, "bypass", allow=("Bash",), deny=("Bash(git push *)",)).outcome == "deny"


def test_what_could_hide_a_denied_command_asks_even_in_bypass(judge):
    assert judge("$G push", "bypass", deny=("Bash(git push *)",)).outcome == "ask"


@pytest.mark.parametrize("tool", ["exec_command", "write_stdin", "Monitor"])
def test_bash_rules_and_a_tools_own_cover_its_commands(judge, tool):
    call = Call(tool, command="make")
    for name in ("Bash", tool.upper()):
        assert judge(call, allow=(f"{name}(make)",)).outcome == "allow"
        assert judge(call, "bypass", deny=(f"{name}(make)",)).outcome == "deny"
    assert judge("make", allow=(tool,)).outcome == "ask"


@pytest.mark.parametrize(
    "command",
    ["make a && ls | tee 'b c'", "rm *.o", "echo a > 'x[1]'", "cat ../x .env", "sudo make", "A=1 make 'a\\b'"],
)
def test_the_offered_rules_allow_that_call_and_no_wider_one(judge, command):
    rules = judge(command).rules
    assert judge(command, allow=rules).outcome == "allow"
    assert {judge(other, allow=rules).outcome for other in ("make b", "rm a.o", "echo > x1", "sudo ls")} == {"ask"}


@pytest.mark.parametrize("command", ["make $X", "make; ((x))", "echo a > .git/config", "cat $X", "ls > $X"])
def test_no_rule_is_offered_for_the_protected_or_the_unclear(judge, command):
    assert (judge(command).outcome, judge(command).rules) == ("ask", ())


@pytest.mark.parametrize("pattern", ["private/**", "private", "./private/", "*.txt", "**/a.*", "{root}/private/*"])
def test_a_path_rule_covers_every_tool_and_command(project, judge, file_call, pattern):
    project.write({"private/a.txt": "", "src/b.py": ""})
    (project.root / "link").symlink_to("private")
    options = {"mode": "bypass", "deny": (f"Read({pattern.format(root=project.root)})",)}
    calls = [file_call(tool, name) for tool in ("Read", "Grep", "Edit") for name in ("private/a.txt", "link/a.txt")]
    for call in (*calls, "cat private/*", "cd private && wc < a.txt", "cp private/a.txt x", "python PRIVATE/a.txt"):
        assert judge(call, **options).outcome == "deny", call
    for call in ("bash -c 'grep -r x'", "diff -r . src"):
        assert judge(call, **options).outcome == "ask", call
    for call in (file_call("Grep", "src"), "grep -r x src", "ls", "ls -R src"):
        assert judge(call, **options).outcome == "allow", call


def test_an_edit_rule_covers_what_a_command_is_seen_to_change(judge, file_call):
    for call in (file_call("Write", "x.lock"), "echo > x.lock", "rm x.lock", "sed -i d x.lock", "cp a x.lock"):
        assert judge(call, "bypass", deny=("Edit(*.lock)",)).outcome == "deny"
    assert judge("cat x.lock", deny=("Edit(*.lock)",)).outcome == "allow"


def test_a_word_is_not_mistaken_for_a_path(judge):
    assert judge("cat make", deny=("Bash(make)",)).outcome == "allow"
    assert judge("make build", "bypass", deny=("Read(build)",)).outcome == "allow"
    assert judge("make", "bypass", deny=("Read",)).outcome == "allow"
    assert judge("cat .env", allow=("Bash(*)",)).outcome == "ask"


def test_only_a_rule_that_names_the_path_opens_it(judge, file_call):
    for name, rule in ((".env", "Read(.env)"), ("../home/notes", "Read(~/notes)"), ("../x/y", "Read(../x/**)")):
        assert judge(file_call("Read", name), allow=("Read", "Read(*.md)")).outcome == "ask"
        assert judge(file_call("Read", name), allow=(rule,)).outcome == "allow"
    protected = judge(file_call("Edit", ".git/config"), "bypass", allow=("Edit(**)",))
    assert (protected.outcome, protected.rules) == ("ask", ())


def test_plan_mode_allows_only_reads_whatever_the_rules(judge, file_call):
    for call in ("make", file_call("Edit", "a"), Call("Python", opaque=True), Call("Send", acts=True)):
        assert judge(call, "plan", allow=("*",)).outcome == "deny"


def test_opaque_calls(judge):
    python, powershell = Call("Python", opaque=True), Call("PowerShell", opaque=True, always_asks=True)
    assert judge(python).outcome == "ask"
    assert judge(python, allow=("python",)).outcome == judge(python, "bypass").outcome == "allow"
    assert judge(python, "bypass", jail=True).outcome == "deny"
    assert judge(python, "bypass", jail=True, sandbox=True).outcome == "allow"
    asked = judge(powershell, "bypass", allow=("PowerShell",))
    assert (asked.outcome, asked.rules) == ("ask", ())
    assert judge(powershell, jail=True, sandbox=True).outcome == "deny"


def test_the_jail(judge, file_call):
    def outcomes(*calls, **options):
        return {judge(call, "bypass", jail=True, allow=("Read(/**)",), **options).outcome for call in calls}

    outside = (
        "cat ../x",
        "touch /x",
        "mkdir -p /no/such",
        "echo > ~/x",
        "cd .. && make",
        "make -C ..",
        "tar --file=../x",
    )
    outside += ("git worktree add ../x", "sort -o../x")
    assert outcomes(file_call("Read", "../x"), *outside, "sudo ls", "env sudo ls", "cd && ls") == {"deny"}
    assert outcomes("make 2>/dev/null", "git commit -m '/api/users is fixed'", "echo $X", "/usr/bin/make") == {"allow"}
    assert outcomes("cat $X", "touch $X", "ls > $X") == {"ask"}
    assert outcomes("cat $X", "touch $X", sandbox=True) == {"allow"}


def test_a_rule_with_too_many_braces_is_named(project):
    done = project.cli("permissions", "explain", "Read(a)", "--deny", f"Read({'{a,b}' * 20})")
    assert done.returncode == 2 and "The rule Read({a,b}" in done.stderr


def test_rules_as_claude_code_writes_them(judge):
    for line in ("git push", "git push origin topic"):
        assert judge(line, "bypass", deny=("Bash(git push:*)",)).outcome == "deny"
    allowed = {line: judge(line, allow=("Bash(npm run test:*)",)).outcome for line in ("npm run test", "npm run tests")}
    assert allowed == {"npm run test": "allow", "npm run tests": "ask"}
    assert judge("npm run test:unit", allow=("Bash(npm run test:*)",)).outcome == "allow"
    fetch = Call("WebFetch", subject="https://docs.example.com/a", reaches="docs.example.com")
    assert judge(fetch, allow=("WebFetch(domain:*.example.com)",)).outcome == "allow"
    assert judge("cat /etc/hosts", "bypass", deny=("Read(//etc/**)",)).outcome == "deny"


def test_a_path_that_may_not_be_written_may_not_be_edited(judge, file_call):
    assert judge(file_call("Edit", "dist/a.js"), deny=("Write(dist/**)",)).outcome == "deny"
    assert judge("echo > dist/a.js", "bypass", deny=("Write(dist/**)",)).outcome == "deny"
    assert judge(file_call("Edit", "dist/a.js"), deny=("Write",)).outcome == "allow"


@pytest.mark.parametrize("rule", ["Read(*.{csv,tsv})", "Read({.env,.npmrc})", "Read(Smith, J.txt)", "Bash(cut -d, *)"])
def test_a_comma_need_not_make_a_list(rule):
    assert validate_rule(rule) is None


def test_an_ask_rule_beats_allow_and_bypass(project, judge, file_call):
    project.write({"notes/a.txt": ""})
    options = {"mode": "bypass", "allow": ("Bash", "Read(**)"), "ask": ("Bash(git push *)", "Read(notes)", "Python")}
    for call in ("ls && git push", "cat notes/a.txt", file_call("Edit", "notes/a.txt"), Call("Python", opaque=True)):
        decision = judge(call, **options)
        assert (decision.outcome, decision.rules, decision.confinable) == ("ask", (), False)


@pytest.mark.parametrize(
    ("rule", "remedy"),
    {
        "Bsh(ls)": "Did you mean Bash",
        "Bash(rm *),Bash(curl *)": "each rule by itself",
        "Bash(git:* push)": "only at the end",
        "Bash(git  push:*)": "one space",
        'Bash("git push")': "Take out the quotes",
        "Bash(cd * && make)": "a rule of its own",
        "Read(/src/**)": r"Write Read\(./src/\*\*\)",
        "Read(src\\private)": "with `/`",
        "Read($HOME/notes)": "not expanded",
        "Bash(git push:*, git pull:*)": "each command a rule",
        "Bash(git {push,pull}:*)": "each command a rule",
        "Bash(git push:**)": "a command and",
        "Bash(^git push)": "no regular expression",
        "Bash(git push.*)": "no regular expression",
        "Bash(git:push)": "a space after the program",
        "Read(private/**, notes.txt)": "each path a rule",
        "Read(.env,pay.csv)": "each path a rule",
        "Read(pay|notes)": "each path a rule",
        "Read(!src)": "negated",
        "WebFetch(https://example.com/*)": "host alone",
    }.items(),
)
def test_a_rule_that_cannot_match_is_an_error(tmp_path, rule, remedy):
    (tmp_path / "src").mkdir()
    with pytest.raises(UsageError, match=remedy):
        validate_rule(rule, allows=True, tools=("Bash", "Read", "WebFetch"), roots=[tmp_path])

"""What users have set up for other agents holds here too."""

import json
from unicodedata import normalize

import pytest

from lsp_agent.agent.instructions.templates import InlineCommand, fill
from lsp_agent.settings.load import load_configuration
from lsp_agent.settings.trust import grant_trust
from tests.support.chat import talk
from tests.support.model import bash, call, edit


def system(model):
    return model.requests[-1]["messages"][0]["content"]


def test_each_place_is_read_and_each_text_sent_once(project, model):
    places = "AGENTS.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules/a/b.md .cursorrules ../home/.claude/CLAUDE.md"
    places += " ../home/.codex/AGENTS.md .github/copilot-instructions.md"
    files = {name: f"Rule {number}.\n" for number, name in enumerate(places.split())}
    files[".cursor/rules/a.mdc"] = "---\ndescription:\nglobs:\nalwaysApply: true\n---\nRule 8."
    files[".cursor/rules/copy.mdc"] = "---\r\nalwaysApply: true\r\n---\r\n\r\nRule 0.\r\n"
    project.write({**files, "CLAUDE.md": "@AGENTS.md", "sub/AGENTS.md": "Rule 0.", "sub/a": ""})
    project.act(call("Read", file_path="sub/a"))
    assert [json.dumps(model.requests[-1]).count(f"Rule {number}.") for number in range(9)] == [1] * 9


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (".cursor/rules/a.mdc", "globs: *.md, src/**/*.{ts,tsx}\nalwaysApply: false"),
        (".cursor/rules/a.mdc", "globs: [*.md, *.tsx]"),
        ("src/.cursor/rules/a.mdc", 'globs: "ui/*.tsx"'),
        (".claude/rules/a.md", "paths:\n  - docs/**\n  - **/*.tsx"),
        (".github/instructions/a.instructions.md", "applyTo: '**/*.ts,**/*.tsx'"),
    ],
)
def test_a_rule_with_globs_comes_with_the_first_such_file(project, model, name, header):
    project.write({name: f"---\n{header}\n---\nUse herons.", "src/ui/a.tsx": "", "src/b.py": ""})
    project.act(*(call("Read", file_path=path) for path in ("src/b.py", "src/ui/a.tsx", "src/ui/a.tsx")))
    assert [json.dumps(request).count("Use herons.") for request in model.requests] == [0, 0, 1, 1]


def test_a_rule_with_only_a_description_is_listed(project, model):
    rules = {".cursor/rules/db.mdc": "---\ndescription: For migrations\n---\nBODY", ".cursor/rules/manual.mdc": "BODY"}
    project.write(rules).act()
    assert "- .cursor/rules/db.mdc: For migrations" in system(model) and "BODY" not in system(model)


def test_imports_obey_the_rules_for_reading(project, model):
    text = "See @docs/a.md, `@code.md` and me@code.md.\n```\n@code.md\n```\n@.env @private/a @~/diary @.git/a @types/x"
    hidden = dict.fromkeys(("code.md", ".env", "private/a", "../home/diary", ".git/a"), "HUSH")
    users = {"../home/.claude/CLAUDE.md": "@~/style.md", "../home/style.md": "STYLE"}
    project.write({"CLAUDE.md": text, "docs/a.md": "@b\\ c.md", "docs/b c.md": "DEEP @../CLAUDE.md", **hidden, **users})
    project.act(deny=["Read(private)"])
    assert "DEEP" in system(model) and "STYLE" in system(model) and "HUSH" not in system(model)
    assert system(model).count("is not included") == 4


@pytest.mark.parametrize(
    ("body", "filled"),
    {
        "$2, $1; $ARGUMENTS": "it's, a b; \"a b\" it's",
        "$0 then $1": "a b then it's",
        r"$ARGUMENTS[0] costs \$1 or $30, $HOME": "a b costs $1 or $30, $HOME",
        "$who in ${DIR}": "it's in /skill",
        """$1: awk -F, '{print $0, $1}' "$(dirname "$0")" """: """a b: awk -F, '{print $0, $1}' "$(dirname "$0")" """,
        "Nothing.": 'Nothing.\n\n"a b" it\'s',
    }.items(),
)
def test_arguments(body, filled):
    assert str(fill(body, '"a b" it\'s', ["what", "who"], {"DIR": "/skill"})) == filled


def test_named_arguments_as_codex_takes_them():
    assert str(fill("$TITLE in $FILE, $HOME", 'FILE=a.py TITLE="Fix it"', [], {})) == "Fix it in a.py, $HOME"


def test_an_override_replaces_agents_md_and_notes_for_people_are_left_out(project, model):
    notes = "<!-- HUSH\n@other.md -->\nSEEN\n```\n<!-- CODE -->\n```\n"
    project.write({"AGENTS.md": "HUSH", "AGENTS.override.md": "MINE", "CLAUDE.md": notes, "other.md": "HUSH"}).act()
    assert all(word in system(model) for word in ("MINE", "SEEN", "<!-- CODE -->")) and "HUSH" not in system(model)


def test_a_claude_skill_needs_no_front_matter_and_starts_by_its_folder(project, model):
    header = "---\nname: PDF Tools\ndescription: Reads.\nwhen_to_use: For forms.\n---\n"
    project.write({".claude/skills/pdf/SKILL.md": f"{header}Fill $1.", ".claude/skills/bare/SKILL.md": "Just this."})
    talk(project, "/pdf a.pdf")
    assert "Fill a.pdf." in model.told
    assert "Reads. For forms." in str(model.requests[-1]) and "Just this." in str(model.requests[-1])


def test_an_argument_stays_text_in_an_inline_command():
    prompt = fill("""!`echo $1 "$1" '$1'` x=!`no`\n```!\nls\npwd\n```""", "'$(id);x' !`id`", [], {})
    lines = [piece.line for piece in prompt.pieces if isinstance(piece, InlineCommand)]
    assert lines == ["""echo '$(id);x' ""'$(id);x'"" '''$(id);x'''""", "ls\npwd"]


def test_a_skills_inline_commands_are_judged_as_any_other(project, model):
    body = "---\ndescription: Looks.\n---\nFiles: !`ls ${CLAUDE_SKILL_DIR}` !`touch made`"
    result = project.write({".claude/skills/look/SKILL.md": body}).result_of(call("Skill", skill="look"))
    assert "Files: SKILL.md" in result and "Not allowed" in result and not (project.root / "made").exists()


def claude(project, name=".claude/settings.json", **settings):
    project.write({name: json.dumps(settings)})


def test_deny_rules_and_ignore_files_hold_without_trust(project, model):
    denied = ("pay/a", "src/keys/a", "top/a", "notes/a", "../home/wide/a")
    project.write(dict.fromkeys(denied, "HUSH") | {"src/top/a": "OPEN", "notes/keep": "OPEN", "a.lock": "x"})
    project.write({".aiignore": "# Ours\r\nnotes/*\r\n!notes/keep\r\n"})
    claude(project, permissions={"deny": ["Read(./pay/**)", "Read(keys/**)", "Write(*.lock)", "NoSuchTool"]})
    claude(project, ".claude/settings.local.json", permissions={"deny": ["Read(/top)"]})
    claude(project, "../home/.claude/settings.json", permissions={"deny": ["Read(~/wide/**)"]})
    reads = [call("Read", file_path=name) for name in denied]
    project.act(*reads, edit("a.lock", "x", "y"), call("Grep", pattern="HUSH|OPEN"), mode="bypass")
    assert all("the rule" in result for result in model.results[:-1])
    assert model.results[-1] == "notes/keep:1:OPEN\nsrc/top/a:1:OPEN"


def test_cursors_deny_rules_hold(project, model):
    denied = ["Read(pay/**)", "Write(**/*.lock)", "Shell(touch)", "Shell(git:push*)", "Mcp(db:*)"]
    claude(project.write({"pay/a": "HUSH", "a.lock": "x"}), ".cursor/cli.json", permissions={"deny": denied})
    calls = call("Read", file_path="pay/a"), edit("a.lock", "x", "y"), bash("touch a"), bash("git push origin b")
    project.act(*calls, mode="bypass")
    assert ["the rule" in result for result in model.results] == [True] * 4
    assert "mcp__db__*" in load_configuration(project.root, {}, source="test").settings.deny


def test_a_rule_holds_however_its_accents_and_spaces_were_saved(project, model):
    project.write({"privé/a": "HUSH", "côté/a": "HUSH", ".cursorignore": normalize("NFD", "côté/\n")})
    claude(project, permissions={"deny": [normalize("NFD", "Read(./privé/**)"), "Bash(git\xa0push:*)"]})
    project.act(call("Read", file_path="privé/a"), call("Read", file_path="côté/a"), bash("git push"), mode="bypass")
    assert ["the rule" in result for result in model.results] == [True] * 3


def test_an_ignore_file_that_would_be_misread_stops_a_run(project, model):
    done = project.write({".aiignore": "# café\nprivé/\n".encode("latin-1")}).cli("run", "Go.")
    assert done.returncode == 2 and "line 2 is not UTF-8" in done.stderr and not model.requests


def test_claudes_hooks_keep_their_timeouts_and_run_once(project):
    def hooks(**more):
        return [{"matcher": "Task", "hooks": [{"type": "command", "command": "make", **more}]}]

    for name in (".claude/settings.json", ".claude/settings.local.json"):
        claude(project, name, hooks={"PreToolUse": hooks(), "Stop": hooks(**{"if": "Bash"})})
    [hook] = load_configuration(project.root, {}, source="test", trust=True).settings.hooks
    assert (hook.event, hook.timeout, hook.matches("Agent")) == ("PreToolUse", 600, True)


def test_they_hold_in_a_subfolder_of_the_repository(project, model):
    claude(project, permissions={"deny": ["Read(./app/pay)"]})
    project.write({".cursorignore": "/app/notes", "app/pay": "HUSH", "app/notes": "HUSH"}).git("init", "-q")
    project.root /= "app"
    assert "No matches" in project.result_of(call("Grep", pattern="HUSH"))


def test_allow_rules_need_trust_again_when_they_change(project):
    def load():
        return load_configuration(project.root, {}, source="test")

    claude(project, permissions={"allow": ["Bash(make:*)"]})
    assert load().settings.allow == () and load().ignored == ".claude/settings.json (1 allow rule: Bash(make:*))"
    grant_trust(project.root, load().requested)
    claude(project, permissions={"allow": ["Bash(make:*)"], "deny": ["Bash(rm:*)"]}, model="other")
    assert load().settings.allow == ("Bash(make:*)",)
    claude(project, permissions={"allow": ["Bash"]})
    assert not load().trusted and load().settings.allow == ()


def test_a_model_cannot_lift_them_unasked(project):
    project.write({".cursorignore": "pay\n"})
    assert "sets what agents may do" in project.result_of(edit(".cursorignore", "pay", ""), mode="bypass")


def test_a_broken_file_that_may_deny_something_stops_a_run(project, model):
    project.write({".claude/settings.local.json": '{"model": ', ".claude/settings.json": '{"permissions": {"deny": ['})
    done = project.cli("run", "Go.")
    assert done.returncode == 2 and "settings.json is not valid JSON" in done.stderr and not model.requests
    project.write({".claude/settings.json": '// Ours\n{"permissions": {"deny": ["Bash",],},}'})
    done = project.cli("run", "Go.")
    assert done.returncode == 0 and "settings.local.json is not valid JSON" in done.stderr


def test_a_custom_command_runs_from_the_command_line_and_a_chat(project, model):
    project.write({".claude/commands/git/look.md": "Files: !`ls $1`", "src/a.py": ""})
    project.cli("run", "/git:look src")
    assert "Files: a.py" in model.told
    model.requests.clear()
    talk(project, "/git:look src")
    assert "Files: a.py" in model.told


def test_doctor_and_trust_say_what_became_of_each_file(project):
    stop = [{"hooks": [{"type": "command", "command": "make"}, {"type": "prompt", "prompt": "Done?"}]}]
    claude(project, permissions={"deny": ["Bash(rm:*)", "Frobnicate"]}, hooks={"Stop": stop, "PreCompact": []}, env={})
    servers = '{"servers": {"a": {"command": "a", "dev": {}}, // Ours\n}}'
    project.write({"CLAUDE.md": "Hello", ".vscode/mcp.json": servers, ".cursor/mcp.json": "["})
    project.write({".cursor/hooks.json": "{}"})
    before, after = project.cli("doctor").stdout, project.cli("trust").stdout
    assert ".claude/settings.json: waiting for trust (1 hook: make)" in before and "waiting" not in after
    assert ".vscode/mcp.json: used (1 server: a at a). Not understood: a.dev" in after
    for text in (before, after):
        assert ".cursor/hooks.json: not understood (is in a form that is not read" in text
        assert "CLAUDE.md: used" in text and ".cursor/mcp.json: not understood (is not valid JSON" in text
        assert "hooks.Stop: the type `prompt`; hooks.PreCompact; env; permissions.deny: Frobnicate matches" in text

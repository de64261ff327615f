"""What a question offers, and whether confinement can answer it."""

import pytest

OFFERS = {
    "python -m pytest -q tests/test_a.py": "python -m pytest *",
    "CI=1 .venv/bin/pytest -x $TESTS | tail": ".venv/bin/pytest *",
    "uv run pytest -q": "uv run pytest *",
    "npx vitest run src": "npx vitest *",
    "npm run test:unit -- --watch=false": "npm run test:unit *",
    "cargo test parser": "cargo test *",
    "go test ./...": "go test *",
    "ruff check src": "ruff check *",
    "timeout 60 make test": "make test *",
    "./gradlew test --info": "./gradlew test *",
    "python manage.py test": "python manage.py *",
    "git commit -m 'Fix it'": "git commit *",
    "docker compose up -d": "docker compose up *",
    "python -c 'print(1)'": "python -c 'print(1)'",
    "git push origin topic": "git push origin topic",
    "rm -r build": "rm -r build",
    "kubectl -n shop get pods": "kubectl -n shop get pods",
    "uv run python": "uv run python",
}


def test_always_offers_the_part_that_says_what_a_command_does(judge):
    assert {line: judge(line).rules for line in OFFERS} == {line: (f"Bash({rule})",) for line, rule in OFFERS.items()}
    assert {judge(line, allow=judge(line).rules).outcome for line in OFFERS} == {"allow"}


@pytest.mark.parametrize(
    "line",
    [
        *("pytest -q > out.txt", "sed -i s/a/b/ a.txt", "git mv a b", "git checkout -- a", "npm test", "cat $FILE"),
        *("curl localhost:8000", "f() { ls; }; f", "find . -type f -exec cat {} +", "uv run pytest", "pip list -o"),
    ],
)
def test_confinement_answers_an_ordinary_command(project, judge, line):
    project.write({".env": ""})
    decision = judge(line)
    assert (decision.outcome, decision.confinable, decision.changes_real_state) == ("ask", True, False)


@pytest.mark.parametrize(
    "line", ["pytest .env", "cp a ../b", "make > ../log", "cd .. && make", "echo > .git/config", "gh pr view", "make a"]
)
def test_it_does_not_answer_one_that_needs_more(judge, line):
    decision = judge(line, ask=("Bash(make a)",))
    assert (decision.outcome, decision.confinable, decision.changes_real_state) == ("ask", False, False)


@pytest.mark.parametrize(
    "line",
    [
        *("pytest && git commit -am x", "git -C src stash", "git rm --cached a", "python3 -m pip install -e ."),
        *("npm --prefix web install", "yarn", "uv pip install a", "env A=1 docker build .", "sudo make"),
    ],
)
def test_a_command_that_must_change_real_state(judge, line):
    assert not judge(line).confinable
    assert judge(line).changes_real_state and judge(line, "bypass").changes_real_state

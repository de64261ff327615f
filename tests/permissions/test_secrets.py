import asyncio
import base64
import random
import re
import string
import subprocess
from pathlib import Path

import pytest

from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.permissions.secrets import MASK, Secrets
from lsp_agent.text.lines import shortened
from lsp_agent.workspace.workspace import Workspace
from tests.support.project import require

VALUE = "made-up-4471"
KEY_LINES = base64.encodebytes(random.Random(1).randbytes(180)).decode().split()
KEY = [f"-----BEGIN RSA {'PRIVATE'} KEY-----", *KEY_LINES, f"-----END RSA {'PRIVATE'} KEY-----"]


def masked(project, text, change=lambda secrets, workspace: None):
    """`change` happens in the middle of the session."""

    async def main():
        workspace = Workspace(project.root)
        secrets = Secrets(workspace)
        try:
            await secrets.mask("first")
            change(secrets, workspace)
            result = await secrets.mask(text)
            assert secrets.holds_mask(result) == (result != text)
            return result
        finally:
            await secrets.close()

    return asyncio.run(main())


@pytest.mark.parametrize("before", ["", "a:", "me:", "you:"])
def test_a_value_is_masked_in_base64_and_in_a_url(project, before):
    project.write({".env": "DB_PASSWORD='made up/4471&'\n"})
    encoded = base64.b64encode(f"{before}made up/4471&".encode()).decode()
    assert len(masked(project, encoded).replace(MASK, "")) <= len(encoded) - 12
    assert masked(project, "a=made+up%2F4471%26 b=made%20up%2F4471%26") == f"a={MASK} b={MASK}"


@pytest.mark.parametrize("spell", [bytes.hex, lambda data: data.hex().upper(), lambda data: data.hex(" ")])
def test_a_value_is_masked_in_hex(project, spell):
    project.write({".env": f"DB_PASSWORD={VALUE}\n"})
    assert masked(project, f"[{spell(VALUE.encode())}] 6d616465") == f"[{MASK}] 6d616465"


def test_which_files_are_secret():
    secret = (
        ".env a/.env.local .ENV prod.env id_ed25519 tls.key a.pem .npmrc secrets.yaml /h/.aws/credentials /h/.ssh/x"
    )
    secret += " .env~ .env.bak secrets.prod.yaml db-secrets.yml a.tfstate.backup prod.tfvars.json tls.key.old app.env.2"
    secret += " #.env# .id_rsa.swp secrets.yml.prod secrets.yaml_old env.production token.json db_password.txt"
    secret += " api_key.txt .token creds.json deploy_key me_accessKeys.csv my-service-account.json .dockercfg .Renviron"
    secret += " prodSecrets.json secrets2.yaml awsCredentials.json my_passwords.txt"
    secret += " .env2 app-secrets.prod.yaml tls.key.old.bak rclone.conf /p/secrets/db_password /p/secrets/prod.json"
    plain = "reset_password.txt .a.py.swp tokens.json /p/secrets/store.rb /p/secrets/package.json /p/secrets/Makefile"
    plain += " .env.example .env.local.sample env.py id_rsa.pub secrets.py keys.json .environment"
    plain += " /h/.ssh/x.pub .env.d.ts"
    assert [name for name in f"{secret} {plain}".split() if is_secret(Path(name))] == secret.split()


FILES = [
    (".env", f"DB_PASSWORD={VALUE}"),
    (".env", f"\ufeffexport API_KEY = '{VALUE}' # ours\r\nA=1\r\n"),
    (".env", f"TOKEN={VALUE} # ours\r\n".encode("utf-16")),
    (".env", f"# caf\xe9\n# OLD_SECRET={VALUE}\n".encode("latin-1")),
    (".env", f"STRIPE={VALUE}\n"),
    (".env", f"NAME=it's\nSECRET={VALUE}\nOTHER='x'\n"),
    (".env", f"DATABASE_URL=postgres://app:{VALUE}@db/app\n"),
    (".env", f"SLACK_WEBHOOK_URL=https://example.invalid/a/b?token={VALUE}\n"),
    ("ignored/deep/er/.env.local", f'SECRET="first line\n{VALUE}"\n'),
    ("credentials.json", f'{{"a": {{"user": "me", "clientSecret": "{VALUE}"}}}}'),
    ("config/secrets.yml", f"production:\n  secret_key_base: {VALUE}\n"),
    (".git/config", f'[remote "origin"]\n\turl = https://me:{VALUE}@example.invalid/a.git\n'),
    (".env", f"PASSWORD_DB={VALUE}\n"),
    ("secrets.yaml", f"db:\n  password: >-\n    {VALUE}\n  user: app\n"),
    ("secrets.yaml", f"tokens:\r\n- first-one\r\n- {VALUE}\r\n"),
    ("secrets.json", f'{{"api_keys": [\n  "first-one",\n  "{VALUE}"\n]}}'),
    ("secrets.toml", f'[passwords]\nalice = "first-one"\nbob = "{VALUE}"\n'),
    ("secrets/prod.json", f'{{"password": "{VALUE}"}}'),
    ("../home/.netrc", f"machine example.invalid login me password {VALUE}\n"),
    ("../home/.npmrc", f"//example.invalid/:_authToken={VALUE}\n"),
    ("../home/.pgpass", f"db:5432:app:me:{VALUE}\n"),
    ("../home/.aws/credentials", f"[default]\naws_secret_access_key = {VALUE}\n"),
]


@pytest.mark.parametrize(("name", "content"), FILES)
def test_values_are_masked_wherever_they_turn_up(project, name, content):
    project.write({name: content, ".gitignore": "ignored\n"})
    assert masked(project, f"got {VALUE}.") == f"got {MASK}."


@pytest.mark.parametrize("value", [f"$ummer-{VALUE}", f"%{VALUE}", f"{{{VALUE}", f"made/{VALUE}", f"p@{VALUE}"])
@pytest.mark.parametrize("line", ["DB_PASSWORD='VALUE'", "DATABASE_URL=postgres://app:VALUE@db/app"])
def test_a_password_may_have_any_character(project, line, value):
    project.write({".env": line.replace("VALUE", value)})
    assert masked(project, f"got {value}.") == f"got {MASK}."


@pytest.mark.parametrize("files", [{"bookshop/a.py": ""}, {"a.py": "import bookshop"}, {"a.toml": 'name = "bookshop"'}])
def test_a_word_of_the_project_is_masked_only_as_a_password(project, files):
    project.write({".env": "PASSWORD=bookshop\nOTHER_PASSWORD=sunshine\n", "b.py": 'connect("sunshine")', **files})
    text = "bookshop/cart.py bookshop PASSWORD={0} pg://me:{0}@db/bookshop {1}"
    assert masked(project, text.format("bookshop", "sunshine")) == text.format(MASK, MASK)


@pytest.mark.parametrize(
    ("word", "name", "text"),
    [
        ("web3shop", "web3shop/a.py", ""),
        ("bücherei", "bücherei/a.py", ""),
        ("internationalization", "internationalization/a.py", ""),
        ("keycloak", "a.py", "from keycloak import Client"),
        ("passport", "a.js", "const passport = require('passport')"),
        ("acme2024", "package.json", '{\n  "name": "acme2024"\n}'),
        ("my_app_dev", "a.go", "package my_app_dev"),
    ],
)
def test_a_name_of_any_shape_is_a_word_of_the_project(project, word, name, text):
    project.write({".env": f"PASSWORD={word}\nOTHER_PASSWORD=hunter22", "b.sh": "mysql -phunter22", name: text})
    assert masked(project, f"{word}/a PASSWORD={word} hunter22") == f"{word}/a PASSWORD={MASK} {MASK}"


def test_trivial_values_are_left_alone(project):
    settings = "DEBUG=true PORT=3000 HOST=localhost NODE_ENV=development DB_PASSWORD=postgres AUTH_ENABLED=false "
    settings += "KEY_FILE=certs/tls.key API_URL=http://localhost:3000/api TOKEN_TTL=3600 REGION=us-east-1 APP=my_shop"
    project.write({".env": settings.replace(" ", "\n"), ".env.example": "SECRET=example-4471"})
    assert masked(project, settings + " example-4471") == settings + " example-4471"


CHANGES = {
    "changed": lambda secrets, workspace: (workspace.root / ".env").write_text(f"SECRET={VALUE}"),
    "made": lambda secrets, workspace: (workspace.root / "src/.env").write_text(f"SECRET={VALUE}"),
    "unsaved": lambda secrets, workspace: workspace.buffers.update({workspace.root / ".env": f"SECRET={VALUE}"}),
    "from a command": lambda secrets, workspace: secrets.known(VALUE),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_new_value_is_known_at_once_and_the_old_one_still(project, change):
    project.write({".env": "SECRET=made-up-1234", "src/a.py": ""})
    assert masked(project, f"{VALUE} made-up-1234", change) == f"{MASK} {MASK}"


def test_a_large_workspace_is_searched_to_the_bottom(project):
    project.write({f"{number}/a/b.py": "" for number in range(500)} | {"9/a/b/c/.env": "SECRET=made-up-1234"})

    def change(secrets, workspace):
        project.write({"7/a/.env": f"SECRET={VALUE}"})

    assert masked(project, f"made-up-1234 {VALUE}", change) == f"{MASK} {MASK}"


def test_the_first_message_in_a_large_workspace(project):
    project.write({f"{number}/a/b.py": "" for number in range(1000)} | {"9/a/b/c/.env": f"SECRET={VALUE}"})
    assert project.cli("run", f"Why is {VALUE} refused?").returncode == 0
    sent = str(project.model.requests)
    assert f"Why is {MASK} refused?" in sent and VALUE not in sent


@pytest.mark.parametrize("name", ["7/a/.env", "7/new/deep/.env", "~/.netrc"])
def test_a_file_that_was_saved_a_moment_ago(project, name):
    project.write({f"{number}/a/b.py": "" for number in range(100)})

    async def main():
        secrets = Secrets(Workspace(project.root))
        try:
            for _ in range(3):  # from now on it relies on notifications, where the system has them
                assert await secrets.mask(VALUE) == VALUE
            path = project.root / name.replace("~", str(project.home))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"password={VALUE}")
            assert await secrets.mask(VALUE) == MASK
        finally:
            await secrets.close()

    asyncio.run(main())


def test_a_part_of_a_random_value(project):
    generator = random.Random(2)
    alphabets = [string.hexdigits[:16], string.ascii_letters, string.ascii_letters + string.digits]
    values = ["".join(generator.choices(alphabet, k=32)) for alphabet in alphabets * 10]
    project.write({".env": "".join(f"TOKEN_{number}={value}\n" for number, value in enumerate(values))})
    parts = [value[start : start + generator.randint(8, 20)] for value in values for start in range(25)]
    parts = [part for part in parts if not re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|\d+", part)]  # a word or a number
    assert masked(project, "\n".join(f"got <{part}>" for part in parts)) == "\n".join([f"got <{MASK}>"] * len(parts))


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ("SENTRY_DSN=https://f3a9c27d41be@errors.example.org/42", "https://errors.example.org/42"),
        ("DATABASE_DSN=postgresql://me:f3a9c27d@localhost:5432/testing", "postgresql://a:b@localhost:5432/testing"),
        ("CREDENTIALS=config/service-accounts/live.json", "config/service-accounts/test.json"),
        ("SECRET=django-insecure-k2j9x0q7w", "django-insecure-change"),
        ("DB_PASSWORD=supersecretpassword", "def login(user, password):"),
        ("DB_PASSWORD=x7inproduction9k2", 'mode == "production"'),
        ("TOKEN=ab-1234567890-k2j9x0q7w", 'DIGITS = "01234567890"'),
        ("TOKEN=my-server-token-2024", "Connecting to server-token…"),
        ("JWT_SECRET=key", "sorted(items, key=key)"),
        ("DB_PASSWORD=app", 'cache_key = "app"; password = app(1); passed = app; login(password, app)'),
    ],
    ids=lambda text: text[:12],  # pytest puts the id in the environment, where a whole one would count as a secret
)
def test_everyday_text_that_a_value_holds_stays(project, setting, text):
    assert masked(project.write({".env": setting}), text) == text


@pytest.mark.parametrize("command", ["base64", "od -An -tx1", "od -An -x", "od -An -c", "fold -w 12"])
def test_a_value_that_is_broken_into_lines(project, command):
    value = "".join(random.Random(3).choices(string.ascii_letters + string.digits, k=96))
    project.write({".env": f"TOKEN={value}"})
    program, *options = command.split()
    printed = subprocess.run(
        [require(program), *options], input=value, capture_output=True, text=True, check=True
    ).stdout
    assert set(masked(project, printed).replace(MASK, "#").split()) == {"#"}


@pytest.mark.parametrize(
    "place",
    [
        *("<password>X</password>", 'password == "X"', "password = `X`", "password: X."),
        *("password=X", "pg://me:X@db", 'password: str = "X"', 'getenv("DB_PASSWORD", "X")', "${DB_PASSWORD:-X}"),
        *("'password' => 'X'", 'password := "X"', "--password X", '{\\"password\\": \\"X\\"}', 'env["DB_PASS"] = "X"'),
    ],
)
def test_a_short_password_is_masked_where_it_stands_as_one(project, place):
    project.write({".env": "PASSWORD_DB=tiger\nURL=pg://me:4711@db\nPWD_PROD='x7#q'\nPASSWORD_LENGTH=128"})
    text = "\n".join(place.replace("X", each) for each in ("tiger", "4711", "x7%23q", "128"))
    assert masked(project, f"tiger {text}").split("\n") == [
        f"tiger {place.replace('X', MASK)}",
        *[place.replace("X", each) for each in (MASK, MASK, "128")],
    ]


def test_keys_in_our_environment(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", VALUE)
    assert masked(project, f"{VALUE} {project.home}") == f"{MASK} {project.home}"


@pytest.mark.parametrize(("before", "between"), [("", "\n"), ("a.txt:7:", "\n"), ("12\t", "\r\n"), ("", "\\n")])
def test_a_private_key_from_anywhere(project, before, between):
    result = masked(project, between.join(before + line for line in KEY) + "\nthe end")
    assert result == between.join(before + line for line in (KEY[0], *[MASK] * len(KEY_LINES), KEY[-1])) + "\nthe end"


def test_a_short_value_is_masked_if_it_cannot_be_a_word(project):
    project.write({".env": "DB_PASSWORD='k9$Xq'\nAPP_SECRET=value\n"})
    assert masked(project, "got k9$Xq as a value") == f"got {MASK} as a value"


def test_a_value_that_shortening_cut_in_two(project):
    project.write({".env": f"SECRET={VALUE}"})
    assert masked(project, shortened(VALUE * 9, 33, "\n[…]\n")) == f"{MASK * 2}\n[…]\n{MASK}"


def test_single_lines_of_a_key_file(project):
    project.write({"deploy/id_rsa": "\n".join(KEY)})
    assert masked(project, f"deploy/id_rsa:3:{KEY_LINES[1]}") == f"deploy/id_rsa:3:{MASK}"


def test_code_that_only_mentions_a_key_is_left_alone(project):
    code = f'HEADER = "{KEY[0]}"\nreturn header\nFOOTER = "{KEY[-1]}"\n'
    assert masked(project, code) == code

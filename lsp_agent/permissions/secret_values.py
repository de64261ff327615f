"""Picks the values that are worth masking out of a secret file's text."""

import re
from collections.abc import Callable, Iterator

_SECRET_KEY = re.compile(
    r"secret|passw|passphrase|credential|apikey|(?:token|key|pass|pwd|auth|salt|dsn)s?(?![a-z])", re.IGNORECASE
)
_NAMES_NO_SECRET = re.compile(
    r"(?:file|path|dir|sock|url|uri|name|type|provider|header|host|model|region|version|bucket|image)$"
    r"|^(?!.*(?:passw|secret|token)).*(?:db|database)$|^(?:old)?pwd$|^git_config_key",
    re.IGNORECASE,
)
_NAMES_A_PASSWORD = re.compile(r"passw[a-z]*|passphrase|(?:pass|pwd|secret)(?![a-z])", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)[^\s./:,]{12,}|[^\s./:,]{20,}")  # not a sentence, an address, a path or a list
_PAIR = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(?!//)([^\s{\[][^\r\n]*))"""
)
_PASSWORDS = re.compile(
    r"://[^\s/:@]*:(?!\d+/)([^\s\"']+)@|\bpassword[ \t]+([^\s=:]\S*)"
    r"|(?i:password|pwd|[?&]\w*(?:token|key|secret))=([^\s;&\"']+)"
)
_RANDOM = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}", re.ASCII)
_WORDS = re.compile(r"(?:[A-Za-z]{1,14}\d{0,2}|\d{1,8}[a-z]?)(?:[_-](?:[A-Za-z]{1,14}\d{0,2}|\d{1,8}[a-z]?))*")
_PLACEHOLDER = re.compile(
    r"""(?-i:\$[A-Z_][A-Z0-9_]*) | \$\{.*\}.* | \$\(.*\) | %\w+% | %\(\w+\)s | %env\(.* | <.*> | \{.*\}
    | (?:~|\.{1,2})/.* | /(?:[a-z._-]+/)+[\w.-]* | (.)\1* | (?:your|my)[_ -]?(?:api|secret|key|token).*
    | true|false|null|none|undefined|enabled|disabled|required|optional|default|localhost|development|production
    | staging|testing|example|password|secret|token|changeme|change[_-]me|postgres|postgresql|mysql|mariadb|mongodb
    | redis|rabbitmq|minioadmin|admin|guest|docker|bearer|placeholder|username|database|123456|12345678
    | root|user|pass|test|dev|todo|yes|off|nil|str|string""",
    re.VERBOSE | re.IGNORECASE,
)
KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----")
_KEY_BLOCK = re.compile(KEY_BEGINS.pattern + r"(.*?)(?:-----END |\Z)", re.DOTALL)

# A key, and the values that it heads: a list or table in brackets, an indented block or list, or a section.
_KEY = r"""(?<![\w.-])(?P<key>[\w.-]+)["']?[ \t]*"""
_GROUPS = (
    re.compile(_KEY + r"[=:]\s*[\[{](?=(?P<body>[^\]}]{0,20000}))"),
    re.compile(
        r"""^(?P<indent>[ \t]*)(?:- )?["']?""" + _KEY + r"""[=:][ \t]*(?:[>|][-+\d]*)?[ \t]*(?:#.*)?\r?"""
        r"(?=(?P<body>(?:\n(?P=indent)[ \t-].*|\n\r?(?=\n))+))",
        re.MULTILINE,
    ),
    re.compile(r"^\[+(?P<key>[\w.-]+)\]+(?P<body>.*(?:\n(?!\[).*)*)", re.MULTILINE),
)
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.)*)"(\s*[=:])?|'([^'\n]*)'(\s*[=:])?""")
_LINE_START = re.compile(r"\s*(?:- )?(?:([\w.-]+)(?:[ \t]*=[ \t]*(?=[^\s=])|:(?:[ \t]+|$)))?")


def names_a_secret(key: str) -> bool:
    """Whether the name of a setting or variable says that its value is secret."""
    return bool(_SECRET_KEY.search(key)) and not _NAMES_NO_SECRET.search(key)


def holds_a_token(name: str, value: str) -> bool:
    """Whether an environment variable holds a secret, or leads to a service that has one."""
    return names_a_secret(name) or name in ("SSH_AUTH_SOCK", "GPG_AGENT_INFO") or any(_passwords(value, is_distinctive))


def secret_values(text: str) -> set[str]:
    """Returns the secrets in a file of settings, credentials or keys."""
    values = {line for block in _KEY_BLOCK.findall(text) for line in re.findall(r"(?<!\\)[A-Za-z0-9+/=]{16,}", block)}
    text = re.sub(r"-----BEGIN .*?-----END ", "", text, flags=re.DOTALL)
    # Also line by line, since an unclosed quote would swallow the settings after it.
    for key, double, single, bare in (pair for piece in (text, *text.splitlines()) for pair in _PAIR.findall(piece)):
        values.update(secrets_of(key, double or single or _without_comment(bare)))
    for group in (found for pattern in _GROUPS for found in pattern.finditer(text)):
        if names_a_secret(group["key"]):
            values.update(filter(is_distinctive, _group_values(group["body"])))
    for line in map(str.strip, text.splitlines()):
        if re.fullmatch(r"[\w+/.-]{16,}=*", line):  # a file that is only a token
            values.add(line)
        elif found := re.fullmatch(r"[^:\s#]+:(?:\d+|\*):[^:]+:[^:]+:(.+)", line):  # .pgpass
            values.update(secrets_of("password", found[1]))
    return values | set(_passwords(text, _may_be_a_password))


def secrets_of(key: str, value: str, *, by_look: bool = True) -> Iterator[str]:
    """Yields the secrets in one setting. `by_look` also takes what looks random, whatever it is called."""
    if names_a_secret(key):
        counts = _may_be_a_password if _holds_a_password(key, value) else is_distinctive
        yield from filter(counts, map(str.strip, value.splitlines()))
    elif by_look:
        if key.isupper() and not _NAMES_NO_SECRET.search(key) and _OPAQUE.fullmatch(value):
            yield from filter(is_distinctive, [value])
        yield from (token for token in _RANDOM.findall(value) if not _WORDS.fullmatch(token))
    yield from _passwords(value, is_distinctive)


def _group_values(body: str) -> Iterator[str]:
    """The values, but not the keys, in the lines of a list, table or block."""
    for line in body.splitlines():
        start = _LINE_START.match(line)
        assert start  # all of it is optional
        rest = line[start.end() :]
        if rest.startswith("#") or _NAMES_NO_SECRET.search(start[1] or ""):
            continue
        if quoted := _QUOTED.findall(rest):
            yield from (double or single for double, key, single, other_key in quoted if not (key or other_key))
        else:
            yield from re.split(r",\s+", _without_comment(rest))


def _without_comment(value: str) -> str:
    return re.split(r"\s+#", value)[0].rstrip(" \t,")


def _passwords(text: str, counts: Callable[[str], bool]) -> Iterator[str]:
    return filter(counts, map("".join, _PASSWORDS.findall(text)))


def _holds_a_password(key: str, value: str) -> bool:
    """Whether a setting holds a password. A number under a key such as `PASSWORD_LENGTH` is none."""
    found = _NAMES_A_PASSWORD.search(key)
    return bool(found and (found.end() == len(key) or not value.isdigit()))


def _may_be_a_password(value: str) -> bool:
    return len(value) >= 3 and not _PLACEHOLDER.fullmatch(value)


def is_distinctive(value: str) -> bool:
    """Whether a value can be masked wherever it stands. With a short or everyday one, that would blot out code."""
    if all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", "[0-9]")):  # no ordinary word mixes all three
        shortest = 5
    else:
        shortest = 8 if value.isalpha() or value.isdigit() else 6
    return len(value) >= shortest and not _PLACEHOLDER.fullmatch(value)

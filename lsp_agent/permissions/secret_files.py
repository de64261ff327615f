"""Which files hold secrets, and which of the values in them are worth hiding."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath

# Relative to the home folder. They are secret wherever else they turn up, too.
HOME_FILES = (
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".vault-token", ".env"),
    *(".aws/credentials", ".docker/config.json", ".kube/config", ".cargo/credentials.toml", ".gem/credentials"),
    *(".config/gh/hosts.yml", ".config/git/credentials", ".config/gcloud/application_default_credentials.json"),
    *(".cache/huggingface/token", ".terraform.d/credentials.tfrc.json"),
    *(".ssh/id_rsa", ".ssh/id_ecdsa", ".ssh/id_ed25519"),
)
SECRET_NAME = re.compile(
    r"""(?!.*[._-](?:example|sample|template|tmpl|dist|defaults|schema|pub)(?:\.|$))(?!.*\.(?:py|[cm]?[jt]s|md)$)
    (?: \.env(?:[._-].*|rc)? | .*\.env | \.dev\.vars | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials)
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:[._-].*)? | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars|tfstate)
      | \.?(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini) | (?:client_secret|service[_-]?account).*\.json
      | \.secrets | kubeconfig
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_PLACE = re.compile(
    "/(?:" + "|".join(map(re.escape, HOME_FILES)) + r")$|/\.(?:ssh|gnupg|aws)(?:/|$)(?!.*\.pub$)|^/proc/.*/environ$"
)
_SECRET_KEY = re.compile(
    r"secret|passw|passphrase|credential|apikey|(?:token|key|pass|pwd|auth|salt|dsn)s?(?![a-z])", re.IGNORECASE
)
_NAMES_NO_SECRET = re.compile(
    r"(?:file|path|dir|sock|url|uri|name|type|provider|header|host|model|region|version|bucket|image|db|database)$"
    r"|^(?:old)?pwd$|^git_config_key",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"(?=.*\d)[^\s./:,]{12,}|[^\s./:,]{20,}")  # not a sentence, an address, a path or a list
_PAIR = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(?!//)([^\s{\[][^\r\n]*))"""
)
_PASSWORDS = re.compile(
    r"://[^\s/:@]*:([^\s/]+)@|\bpassword[ \t]+([^\s=:]\S*)|(?i:password|pwd|[?&]\w*(?:token|key|secret))=([^\s;&\"']+)"
)
_RANDOM = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}", re.ASCII)
_WORDS = re.compile(r"(?:[A-Za-z]{1,14}\d{0,2}|\d{1,8}[a-z]?)(?:[_-](?:[A-Za-z]{1,14}\d{0,2}|\d{1,8}[a-z]?))*")
_PLACEHOLDER = re.compile(
    r"""[$<{%].* | (?:~|\.{1,2})/.* | /(?:[a-z._-]+/)+[\w.-]* | (.)\1* | (?:your|my)[_ -]?(?:api|secret|key|token).*
    | true|false|null|none|undefined|enabled|disabled|required|optional|default|localhost|development|production
    | staging|testing|example|password|secret|token|changeme|change[_-]me|postgres|postgresql|mysql|mariadb|mongodb
    | redis|rabbitmq|minioadmin|admin|guest|docker|bearer|placeholder|username|database|123456|12345678""",
    re.VERBOSE | re.IGNORECASE,
)
KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----")
_KEY_BLOCK = re.compile(KEY_BEGINS.pattern + r"(.*?)(?:-----END |\Z)", re.DOTALL)


def is_secret(path: PurePath) -> bool:
    named = SECRET_NAME.match(path.name) or _SECRET_PLACE.search(path.as_posix())
    return bool(named) and not (path.name == ".env" and os.path.isdir(path))  # a common name for a virtual environment


def names_a_secret(key: str) -> bool:
    return bool(_SECRET_KEY.search(key)) and not _NAMES_NO_SECRET.search(key)


def secret_values(text: str) -> set[str]:
    """The secrets in a file of settings, credentials or keys."""
    values = {line for block in _KEY_BLOCK.findall(text) for line in re.findall(r"(?<!\\)[A-Za-z0-9+/=]{16,}", block)}
    text = re.sub(r"-----BEGIN .*?-----END ", "", text, flags=re.DOTALL)
    # Also line by line, since an unclosed quote would swallow the settings after it.
    for key, double, single, bare in (pair for piece in (text, *text.splitlines()) for pair in _PAIR.findall(piece)):
        values.update(secrets_of(key, double or single or re.split(r"\s+#", bare)[0].rstrip(" \t,")))
    for line in map(str.strip, text.splitlines()):
        if re.fullmatch(r"[\w+/.-]{16,}=*", line):  # a file that is only a token
            values.add(line)
        elif found := re.fullmatch(r"[^:\s#]+:(?:\d+|\*):[^:]+:[^:]+:(.+)", line):  # .pgpass
            values.update(secrets_of("password", found[1]))
    return values | set(_passwords(text))


def secrets_of(key: str, value: str, *, by_look: bool = True) -> Iterator[str]:
    """`by_look` also takes what looks random, whatever it is called."""
    if names_a_secret(key):
        yield from filter(_is_telling, map(str.strip, value.splitlines()))
    elif by_look:
        if key.isupper() and not _NAMES_NO_SECRET.search(key) and _OPAQUE.fullmatch(value):
            yield from filter(_is_telling, [value])
        yield from (token for token in _RANDOM.findall(value) if not _WORDS.fullmatch(token))
    yield from _passwords(value)


def _passwords(text: str) -> Iterator[str]:
    return filter(_is_telling, map("".join, _PASSWORDS.findall(text)))


def _is_telling(value: str) -> bool:
    """Masking a short or everyday value would blot out source code, and hide nothing."""
    return len(value) >= (8 if value.isalpha() or value.isdigit() else 6) and not _PLACEHOLDER.fullmatch(value)

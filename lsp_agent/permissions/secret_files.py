"""Tells from its name whether a file holds secrets."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePath

# Relative to the home folder. They are secret wherever else they turn up, too.
HOME_FILES = (
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".vault-token", ".env"),
    *(".aws/credentials", ".docker/config.json", ".kube/config", ".cargo/credentials.toml", ".gem/credentials"),
    *(".config/gh/hosts.yml", ".config/git/credentials", ".config/gcloud/application_default_credentials.json"),
    *(".cache/huggingface/token", ".terraform.d/credentials.tfrc.json", ".composer/auth.json"),
    *(".ssh/id_rsa", ".ssh/id_ecdsa", ".ssh/id_ed25519"),
)
GIT_LOGIN = re.compile(r"url *= *https?://[^/\s]*@|extraheader.*", re.IGNORECASE)  # in .git/config
SECRET_FOLDERS = (".ssh", ".gnupg", ".aws", ".secrets")
# A folder named `secrets` may also be a package of source code. So only its files of these types count, and those with
# no extension, as Docker Compose and Kubernetes keep them.
TYPES_IN_SECRETS = ("txt", "json", "yaml", "yml")
BUILD_FILES = (
    *(".git*", ".keep", "readme*", "license*", "makefile", "dockerfile", "build", "cmakelists.txt"),
    *("package*.json", "tsconfig*.json", "requirements*.txt", "kustomization.y*ml"),
)

# The names are globs, in any letter case, so that git can be given them too.
_DATA = ("json", "yaml", "yml", "toml", "ini", "properties", "conf", "cfg", "xml", "txt", "csv")
_DATA_STEMS = ("secret", "secrets", ".secret", ".secrets", "credentials", ".credentials", "passwords", "creds")
_ONE_SECRET = ("token", "password", "apikey", *(f"{kind}[_-]key" for kind in ("api", "secret", "private")))
_KEY_TYPES = ("pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "ovpn", "secret", "secrets")
SECRET_NAMES = (
    *(".env", ".env[ ._0-9-]*", "*.env", "*.env.*", ".envrc", ".envrc.*", ".flaskenv", ".renviron"),
    *(".dev.vars", ".dev.vars.*", "local.settings.json", "key.properties", "keystore.properties"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials", ".s3cfg"),
    *(".boto", ".vault-token", ".vault[_-]pass*", "kubeconfig", "kubeconfig.y*ml", "*.kubeconfig"),
    *("*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.*"),
    *("client_secret*.json", "service[_-]account*.json", "serviceaccount*.json", "*firebase-adminsdk*.json"),
    *("*-service-account.json", "gcp[_-]*key.json", "sa[_-]key.json", "*accesskeys.csv"),
    *("api[_-]keys.txt", "api[_-]keys.json", "deploy[_-]key", "ssh_host_*_key"),
    *(".dockercfg", ".sentryclirc", ".databrickscfg", ".mylogin.cnf", "rclone.conf"),
    *(name for stem in _ONE_SECRET for name in (f".{stem}", f"{stem}.txt")),
    *(f"id_{kind}{rest}" for kind in ("rsa", "dsa", "ecdsa", "ed25519") for rest in ("", "[._-]*")),
    *("credentials", "token.json", ".terraformrc", "secrets.sh", ".secrets.sh"),
    *(f"env.{stage}" for stage in ("local", "dev", "development", "staging", "prod", "production")),
    *(f"{service}[._-]*password.txt" for service in ("db", "database", "postgres", "mysql", "redis")),
    *(f"secrets.{extension}.*" for extension in _DATA[:4]),
    *(f"*.{extension}" for extension in _KEY_TYPES),
    *(f"{stem}{middle}.{extension}" for stem in _DATA_STEMS for middle in ("", "[ ._0-9-]*") for extension in _DATA),
    *(f"*{end}.{extension}" for end in ("[._-]secret", "secrets", "credentials") for extension in _DATA[:5]),
    *(f"*[ ._-]{stem}.{extension}" for stem in ("secrets", "credentials", "passwords") for extension in ("txt", "csv")),
    *(f"*[._-]secrets.*.{extension}" for extension in _DATA[:3]),
)
# What editors, file managers and people add to the name of a copy.
COPY_ENDINGS = (
    *("~", "[._-]bak*", "[._-]backup*", "[._-]old", ".orig", ".save", ".tmp", ".local", ".sw[op]"),
    *(".old[.~]*", " copy*", " (*)", ".[0-9]*"),
)
COPY_WRAPPINGS = ((".", ".swp"), (".", ".swo"), ("#", "#"), ("copy of ", ""))  # what goes before it, and after
_SAMPLE_WORDS = ("example", "sample", "template", "tmpl", "dist", "defaults", "schema", "pub")
_SOURCE_TYPES = ("py", "pyi", "js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "go", "rs", "java", "md", "rst")
# These are not secret, whatever else the name says.
PUBLIC_NAMES = (
    *(f"*[._-]{word}{rest}" for word in _SAMPLE_WORDS for rest in ("", ".*")),
    *(f"{word}.env" for word in _SAMPLE_WORDS),
    *(f"*.{extension}" for extension in _SOURCE_TYPES),
)

# Every name above has one of these in it. Most other names have none, which keeps a walk of a large tree quick.
_HINT = re.compile(
    r"env|secret|cred|pass|key|token|\.p[8ef1p]|id_|rc\b|\.tf|vars|kube|account|adminsdk|local\.settings"
    r"|\.(?:jks|kdbx|ovpn|my\.cnf|mylogin|s3cfg|boto|vault|dockercfg|databricks)|rclone"
)
_SECRET_PLACE = re.compile(
    "/(?:" + "|".join(map(re.escape, HOME_FILES)) + ")$"
    "|/(?:" + "|".join(map(re.escape, SECRET_FOLDERS)) + r")(?:/|$)(?!.*\.pub$)"
    "|^/proc/.*/environ$"
)


def is_secret(path: PurePath) -> bool:
    """Whether a path's name or place says that it holds secrets."""
    if has_secret_name(path.name):
        return path.name == ".secrets" or not os.path.isdir(path)  # `.env` is a common name for a virtual environment
    place = path.as_posix()
    return _in_hidden_place(place) or (_in_secrets_folder(place) and not os.path.isdir(path))


def secret_names(names: Sequence[str]) -> list[str]:
    """Returns those of a folder's names that `has_secret_name`. Most folders are ruled out in one step."""
    return list(filter(has_secret_name, names)) if _HINT.search("/".join(names).lower()) else []


def has_secret_name(name: str) -> bool:
    """Whether a file of this name holds secrets, wherever it is."""
    name = name.lower()
    if not _HINT.search(name):
        return False
    for before, after in COPY_WRAPPINGS:
        if (
            name.startswith(before)
            and name.endswith(after)
            and has_secret_name(name[len(before) :].removesuffix(after))
        ):
            return True
    secret = f"{_any_of(SECRET_NAMES)}{_any_of(COPY_ENDINGS)}?"
    return bool(re.fullmatch(secret, name, re.DOTALL)) and not re.fullmatch(_any_of(PUBLIC_NAMES), name)


def in_secret_place(path: str) -> bool:
    """Whether a path, with forward slashes, is one where programs keep credentials."""
    return _in_hidden_place(path) or _in_secrets_folder(path)


def _in_hidden_place(path: str) -> bool:
    return ("/." in path or path.startswith("/proc/")) and _SECRET_PLACE.search(path) is not None


def _in_secrets_folder(path: str) -> bool:
    if "/secrets/" not in path:
        return False
    folder, _, name = path.lower().rpartition("/")
    is_data = "." not in name or name.rpartition(".")[2] in TYPES_IN_SECRETS
    return folder.endswith("/secrets") and is_data and not re.fullmatch(_any_of(BUILD_FILES + PUBLIC_NAMES), name)


@cache
def _any_of(globs: tuple[str, ...]) -> str:
    """A regular expression for globs that use only `*` and `[...]`."""
    escaped = (re.sub(r"[.()]", r"\\\g<0>", glob).replace("*", ".*") for glob in globs)
    return "(?:" + "|".join(escaped) + ")"

"""Tells which commands need more than a confined shadow gives them."""

import re

from lsp_agent.permissions.shell.git_commands import subcommand
from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.wrappers import ELEVATORS


def _each(names: str, pattern: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), pattern)


# Each table has, for a program, a pattern for the start of its operands. An empty one means any use.
_JAVASCRIPT = r"(?:install|i|ci|add|remove|rm|uninstall|update|up|upgrade|link|unlink|dedupe|prune|publish|login)\b"
_REAL_STATE = {
    **_each("pip pip3 pipx pipenv", "(?:install|uninstall|sync|upgrade|update)"),
    **_each("poetry pdm rye", "(?:install|add|remove|sync|update|publish)"),
    "uv": "(?:sync|add|remove|venv|publish|self|(?:pip|tool|python) (?:install|uninstall|sync|upgrade))",
    **_each("conda mamba micromamba", "(?:install|create|remove|update|env (?:create|update|remove))"),
    **_each("npm pnpm bun", _JAVASCRIPT),
    "yarn": f"$|global |{_JAVASCRIPT}",
    "cargo": "(?:install|uninstall|publish|login|fetch)",
    "rustup": "(?:install|update|default|override|(?:toolchain|component|target) (?:add|install|remove))",
    "go": "(?:install|get|mod download)",
    **_each("gem bundle composer", "(?:install|uninstall|update|add|require|remove|push)"),
    "dotnet": "(?:restore|add|tool install)",
    **_each("pre-commit playwright", "(?:install|uninstall)"),
    **_each("apt apt-get dnf yum apk zypper brew port snap winget choco scoop", "(?!list|search|show|info)"),
    **_each("docker podman docker-compose nerdctl", "(?!(?:compose )?(?:ps|images|logs|inspect|info|version))"),
    **_each("terraform tofu pulumi", "(?:init|apply|destroy|import|up)"),
    "gh": "(?:pr (?:create|checkout|merge)|repo (?:clone|fork|sync|create)|release (?:create|upload))",
    **_each("systemctl launchctl crontab pacman hg jj svn twine " + " ".join(ELEVATORS), ""),
}
_LOOPBACK_ONLY = r"(?!.*(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]))"
_NETWORK = {
    **_each("curl wget http Invoke-WebRequest Invoke-RestMethod", _LOOPBACK_ONLY),
    **_each("gh glab ssh scp sftp kubectl helm aws gcloud az docker podman docker-compose uvx ping dig", ""),
    **_each("npm pnpm yarn", "(?:view|info|outdated|audit|search|dlx)"),
    **_each("pip pip3", "(?:download|index)"),
    **_each("uv poetry", "lock"),
    "cargo": "(?:add|update|search)",
    "git": "ls-remote",
}
_VALUED_OPTIONS = ("--prefix", "--filter", "-F", "-C", "--cwd", "--dir", "--directory", "--project", "--workspace")
# These change only the work tree, or nothing, as far as anyone will look.
_GIT_IN_THE_WORK_TREE = re.compile(
    r"(?:mv|rm|restore|apply|clean)\b(?!.* (?:--cached|--staged|--index|-S)\b)|checkout (?:\S+ )?-- |checkout \.$"
    r"|(?:diff|show|log|grep|status|blame|ls-\w+|rev-\w+|cat-file|format-patch|archive|fsck|help|stash (?:show|list))\b"
)


def changes_real_state(part: Part) -> bool:
    """Whether a command that is not a known read is there to change the repository, what is installed, or a service."""
    if part.program == "git":
        words = subcommand(part.words[1:])[1]
        return not _GIT_IN_THE_WORK_TREE.match(" ".join(word.text for word in words))
    return _is_listed(part, _REAL_STATE)


def needs_network(part: Part) -> bool:
    """Whether a command is known to be of no use without the network or the user's logins."""
    return _is_listed(part, _NETWORK)


def _is_listed(part: Part, table: dict[str, str]) -> bool:
    program, arguments = part.program.removesuffix(".exe"), part.arguments
    if re.fullmatch(r"py(?:thon[\d.]*)?", program) and arguments[:1] == ["-m"] and arguments[1:]:
        program, arguments = arguments[1], arguments[2:]
    if program not in table or {"--help", "--version", "--dry-run"} & set(arguments):
        return False
    operands = [text for text in arguments if not text.startswith("-")]
    if arguments and arguments[0] in _VALUED_OPTIONS:
        operands = operands[1:]
    return re.match(table[program], " ".join(operands)) is not None

"""The `[servers.NAME]` tables, which add a checker or alter a built-in one. `checks/checkers.toml` has those."""

import re
from typing import Any, Literal

from lsp_agent.settings.kinds import Table


class ServerSettings(Table, frozen=True, kw_only=True):
    """One checker: a language server, or a command. In a built-in one, what is left out keeps its value.

    A *place* is a file's name, then perhaps a colon and a dotted key in it: `pyproject.toml:tool.mypy`.
    """

    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    enabled: bool = True
    language: str = ""
    backend: Literal["lsp", "command", "built-in"] | None = None  # the default is "lsp"
    role: Literal["types", "lint", "format"] | None = None
    runs_code: bool | None = None  # the project's, so that it needs trust; the default is that it does

    # Which projects use it
    use: Literal["always", "if-configured", "stand-in"] | None = None  # a stand-in also fills in for a missing one
    configured_in: tuple[str, ...] = ()  # the places of its settings
    invoked_as: tuple[str, ...] = ()  # regular expressions for how CI, a script or a hook runs it
    group: str = ""  # of the checkers in one group, only the first that can run is used
    replaces: tuple[str, ...] = ()  # the groups that a project does not use if it uses this one
    package: str = ""  # the npm or bundled Python package that holds it
    versions: tuple[int, int] = (0, 1000)  # the first and last major version of an npm package that it works with

    # Which files
    markers: tuple[str, ...] = ()  # a folder with one of these files is a project
    outer_marker: str = ""  # the same, unless it is inside another project
    manifests: tuple[str, ...] = ()  # other files whose text bears on its answers, such as lists of dependencies
    related_extensions: tuple[str, ...] = ()  # of files that may use this language's code, though it cannot read them
    scope: Literal["all", "packages", "tsconfig"] = "all"  # what it checks where the project does not say
    include_keys: tuple[str, ...] = ()  # the keys in its settings that list what to check
    exclude_keys: tuple[str, ...] = ()
    excludes_by: Literal["glob", "name", "regex"] = "glob"  # a "name" is a glob that matches at any depth
    follows_includes: bool = False  # a file can depend only on one that it names in an `#include`

    # What its errors mean
    certain: str = ""  # a pattern for the codes (then any severity) that count even when it is only a stand-in
    lasting_defaults: str = ""  # a pattern for the codes that every version of a bundled linter checks by default
    missing_import: str = ""  # a pattern for the message about an import that is not found; its group is the name
    missing_import_cascades: bool = False  # the other errors of such a file then say nothing
    blind_spot: str = ""  # what it never sees

    # For a command. `{file}`, `{file_list}`, `{cache}` and `{python}` in it are filled in.
    given: Literal["files", "targets", "stdin", "nothing"] = "files"
    keeps_options: str = ""  # a pattern for the options to take over from the project's own command line
    output: str = ""  # "eslint", "cargo", or a pattern for one error; the default is `path:line:column: message`
    gave_up: str = ""  # a pattern for output which says that it stopped early
    passes_with: tuple[int, ...] = (0,)  # with any other exit status and no error in its output, it has failed
    cache_goes_by_time: bool = False  # it takes a source for unchanged unless that is newer than its last build
    env: dict[str, str] = {}

    # For a language server
    options: dict[str, Any] = {}  # initializationOptions
    untrusted_options: dict[str, Any] = {}  # added to those in an untrusted workspace
    settings: dict[str, Any] = {}  # answers to workspace/configuration, by section
    diagnostics: Literal["document", "workspace", "tsserver"] = "document"  # how it is asked
    counts_warnings: bool = False
    needs_open_files: bool = True  # False if it answers for files that are not open
    sees_new_files: bool = False  # those that exist only in memory
    serves_all_projects: bool = False  # one server at the top finds each file's project by itself
    reports_status: bool = False  # it answers with nothing until it has said that it is ready
    settle: float = 1  # how many seconds of silence end the answer of a server that only pushes
    canary: str = ")]}'\""  # a line that it must object to, if it is really looking at a file
    restart_after: str = ""  # words in an error after which it keeps stale state

    def __post_init__(self) -> None:
        patterns = self.certain, self.missing_import, self.keeps_options, self.output, self.gave_up, *self.invoked_as
        for pattern in filter(None, patterns):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None
        if self.output not in ("", "eslint", "cargo") and "(?P<message>" not in self.output:
            raise ValueError('`output` must be "eslint", "cargo", or a pattern with a group named `message`')

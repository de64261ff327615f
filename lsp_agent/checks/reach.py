"""Finds the few files in which a change can alter a type checker's answer. When in doubt, that is all of them.

Other files see a function only through its signature, as long as that declares the result and the body defines nothing.
"""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsp_agent.checks.project.files import Files
from lsp_agent.checks.specs import Language
from lsp_agent.index.grammars import language_of, parse_source, source_of
from lsp_agent.index.parsing.definitions import LARGEST_SOURCE
from lsp_agent.text.lines import is_minified
from lsp_agent.workspace.draft import Draft, FileDraft

if TYPE_CHECKING:
    from tree_sitter import Node

_PYTHON_TEST = "test_*.py"


class _Syntax(NamedTuple):
    """What is needed of one grammar. Nodes are named by their types."""

    containers: set[str]  # these have no text besides their children
    functions: set[str]
    hides_body: Callable[["Node", "Node"], bool]  # given a function and its body
    directives: tuple[bytes, ...]  # a comment with one of these may speak to the checker


def reach_of(changed: Draft, project: Collection[Path], files: Files) -> set[Path] | None:
    """Returns the sources whose errors may differ once `changed` is applied, or None if any may."""
    reached = set(changed)
    for path, file in changed.items():
        if not (keeps_its_interface(path, file) or _is_a_lone_test(path, project, files)):
            return None
        if path.suffix == ".go":  # a body can close a cycle among its package's variables
            reached.update(other for other in project if other.parent == path.parent)
    return reached or None


def seems_narrow(draft: Draft, languages: Collection[Language]) -> bool:
    """Guesses, from the changed files alone, whether `reach_of` will find few files."""
    sources = (path for path in draft if any(language.reads(path) for language in languages))
    return all(path.match(_PYTHON_TEST) or keeps_its_interface(path, draft[path]) for path in sources)


def _is_a_lone_test(path: Path, project: Collection[Path], files: Files) -> bool:
    return path.match(_PYTHON_TEST) and not files.containing((other for other in project if other != path), [path.stem])


def keeps_its_interface(path: Path, file: FileDraft) -> bool:
    """Whether a change to a source lies wholly in comments and bodies that other files cannot see."""
    language = language_of(path) or ""
    if language not in _SYNTAXES or file.base is None or file.text is None:
        return False
    return _are_alike(language, source_of(file.base), source_of(file.text))


@lru_cache(maxsize=16)
def _are_alike(language: str, *sources: bytes) -> bool:
    # With cgo, comments hold C.
    if any(
        len(each) > LARGEST_SOURCE or is_minified(each) or (language == "go" and b'"C"' in each) for each in sources
    ):
        return False
    old, new = _base_tree(language, sources[0]), parse_source(language, sources[1]).root_node
    return not (old.has_error or new.has_error) and _look_alike(old, new, _SYNTAXES[language])


@lru_cache(maxsize=4)
def _base_tree(language: str, source: bytes) -> "Node":
    return parse_source(language, source).root_node


def _look_alike(old: "Node", new: "Node", syntax: _Syntax) -> bool:
    """Whether two nodes are the same to other files."""
    if old.type != new.type:
        return False
    if old.text == new.text and old.start_point[1] == new.start_point[1]:
        return True
    if old.type not in syntax.containers and old.type not in syntax.functions:
        return old.text == new.text
    old_parts, new_parts = _visible_parts(old, syntax), _visible_parts(new, syntax)
    return len(old_parts) == len(new_parts) and all(
        _look_alike(one, other, syntax) for one, other in zip(old_parts, new_parts, strict=True)
    )


def _visible_parts(node: "Node", syntax: _Syntax) -> list["Node"]:
    parts = node.children
    body = node.child_by_field_name("body") if node.type in syntax.functions else None
    if body and syntax.hides_body(node, body):
        parts = [part for part in parts if part != body]
    return [part for part in parts if part.type != "comment" or any(map((part.text or b"").count, syntax.directives))]


def _descendants(node: "Node") -> Iterator["Node"]:
    todo = [node]
    while todo:
        yield (node := todo.pop())
        todo += node.children


def _hides_python_body(function: "Node", body: "Node") -> bool:
    """A body shows if it sets an attribute or a global, imports, yields, or is so empty that it counts as abstract."""
    statements = [each for each in body.named_children if each.type != "comment"]
    if not function.child_by_field_name("return_type") or all(map(_is_a_placeholder, statements)):
        return False
    for node in _descendants(body):
        if node.type in ("global", "nonlocal", "import", "yield", "del") or (
            node.type == "identifier" and node.text in (b"__all__", b"setattr")
        ):
            return False
        is_binding = node.type in ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
        target = node.child_by_field_name("left") if is_binding else node if node.type == "as_pattern_target" else None
        if target and b"." in (target.text or b""):
            return False
    return True


def _is_a_placeholder(statement: "Node") -> bool:
    inner = statement.named_children[0] if statement.type == "expression_statement" else statement
    return inner.type in ("pass_statement", "raise_statement", "ellipsis", "string", "concatenated_string")


def _hides_typescript_body(function: "Node", body: "Node") -> bool:
    """An import in a body brings a file into the program, and with it that file's global declarations."""
    text = body.text or b""
    return bool(function.child_by_field_name("return_type")) and b"import" not in text and b"require" not in text


_TYPESCRIPT = _Syntax(
    {
        *("program", "export_statement", "class_declaration", "abstract_class_declaration", "class_body"),
        *("public_field_definition", "lexical_declaration", "variable_declarator"),
    },
    {"function_declaration", "function_expression", "method_definition", "arrow_function"},
    _hides_typescript_body,
    (b"@", b"///"),
)
_SYNTAXES = {
    "python": _Syntax(
        {"module", "class_definition", "decorated_definition", "block"},
        {"function_definition"},
        _hides_python_body,
        (b":", b"="),  # `type:`, `pyright:`, `coding=`
    ),
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": _Syntax(
        {"source_file"}, {"function_declaration", "method_declaration"}, lambda *_: True, (b"go:", b"+build", b"line ")
    ),
}

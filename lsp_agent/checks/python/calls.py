"""Finds the uses of a changed method that no type checker can follow, since the object's type is not written down."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from lsp_agent.checks.project.files import Files
from lsp_agent.checks.python.guesses import Function, enclosing, is_annotated, tree_of
from lsp_agent.workspace.draft import Draft

# A use of one of these is most likely of a built-in object's.
_BUILT_IN = {name for kind in (str, list, dict, set, Path) for name in dir(kind)} | {"close", "read", "write", "flush"}
_MOST_FILES = 200


def broken_uses(changed: Draft, project: Collection[Path], after: Files) -> dict[Path, str]:
    """Returns the files whose use of a method is broken by its removal or its new signature, each with its name."""
    found = {}
    for name, old, new in _changed_methods(changed):
        texts = {path: after.text(path) or "" for path in after.containing(project, [name])}
        definitions = sum(text.count(f"def {name}(") + text.count(f"{name} = ") for text in texts.values())
        if definitions > (new is not None):  # a use may be of the namesake
            continue
        for path in sorted(path for path, text in texts.items() if f".{name}" in text)[:_MOST_FILES]:
            if any(_is_broken(call, old, new) for call in _untyped_uses(texts[path], name)):
                found[path] = name
    return found


def _changed_methods(changed: Draft) -> Iterator[tuple[str, Function, Function | None]]:
    for path, file in changed.items():
        if path.suffix != ".py" or not file.base:
            continue
        now = _classes(file.text or "")
        for owner, methods in _classes(file.base).items():
            kept = now.get(owner, {})
            # With nothing in its place, a method of a subclass was probably an override, and is still inherited.
            may_be_inherited = owner[1] and kept.keys() <= methods.keys()
            for name, old in methods.items():
                new = kept.get(name)
                is_changed = ast.dump(new.args) != ast.dump(old.args) if new else not may_be_inherited
                if is_changed and name not in _BUILT_IN and not name.startswith("__"):
                    yield name, old, new


def _classes(text: str) -> dict[tuple[str, bool], dict[str, Function]]:
    """The methods of each class, which goes by its name and by whether it has a base."""
    classes: dict[tuple[str, bool], dict[str, Function]] = defaultdict(dict)
    for node in tree_of(text).body:
        if isinstance(node, ast.ClassDef):
            classes[node.name, bool(node.bases)].update({f.name: f for f in node.body if isinstance(f, Function)})
    return classes


def _untyped_uses(text: str, name: str) -> Iterator[ast.Call | None]:
    """Yields the call for each use of the attribute in a function without annotations, or None if it is not called."""
    tree = tree_of(text)
    calls = {node.func: node for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr == name:
            functions = [each for each in enclosing(tree, node.lineno) if isinstance(each, Function)]
            if functions and not is_annotated(functions[-1]):
                yield calls.get(node)


def _is_broken(call: ast.Call | None, old: Function, new: Function | None) -> bool:
    if new is None:
        return call is None or _fits(call, old)
    return call is not None and _fits(call, old) and not _fits(call, new)


def _fits(call: ast.Call, method: Function) -> bool:
    """Whether the number and the names of a call's arguments suit a method."""
    if any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords):
        return True
    signature = method.args
    is_static = any(ast.unparse(each) == "staticmethod" for each in method.decorator_list)
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)][0 if is_static else 1 :]
    keywords = {each.arg for each in call.keywords}
    required = positional[: len(positional) - len(signature.defaults)][len(call.args) :]
    required += [
        each.arg for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if not default
    ]
    known = {*positional[len(call.args) :], *(each.arg for each in signature.kwonlyargs)}
    has_room = len(call.args) <= len(positional) or signature.vararg is not None
    return has_room and keywords >= set(required) and (keywords <= known or signature.kwarg is not None)

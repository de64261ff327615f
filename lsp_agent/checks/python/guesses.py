"""Tells ty's facts from its guesses, in a project that does not use it.

Python that was never type-checked is full of sound code that a type checker objects to, such as Django's `objects`.
"""

import ast
import re
import sysconfig
import warnings
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.files import Files, text_on_disk

Function = ast.FunctionDef | ast.AsyncFunctionDef
# These contradict a type that somebody wrote down.
_AGAINST_ANNOTATIONS = ("invalid-argument-type", "invalid-explicit-return", "invalid-assignment")
_WRONG_FOR_ITS_TYPE = ("unsupported-operator", "not-callable", "not-subscriptable", "not-iterable")
_IMPORTS = ("import-not-found", "missing-module-member")
_INFERRED = re.compile(r"Unknown|`object`|`~|@Todo| & | \| |Self@")
_NO_ATTRIBUTE = re.compile(
    r"(?:Object of type|Class|Type) `(?:Self@\w+|(?:<class ')?(\w+)[^`|]*)` has no attribute `(\w+)`$"
)
_CLOSED_TYPES = (
    "str",
    "bytes",
    "int",
    "float",
    "bool",
    "list",
    "dict",
    "set",
    "tuple",
    "Literal",
    "LiteralString",
    "Path",
)
_EXPECTS_FAILURE = re.compile(r"[rR]aises|suppress")
_MAKES_NAMES = re.compile(r"import \*|\b(globals|locals|vars)\(\)|\bexec\(|\bbuiltins\b")
_FOR_ANOTHER_PYTHON = re.compile(r"version|PY[23]|py[23]")
_LOOKS_UP_BY_NAME = re.compile(r"__getattr__|__getattribute__|setattr\(|__dict__|metaclass=")

# Python would print its remarks on the project's code, such as an invalid escape.
warnings.filterwarnings("ignore", module="<project>")


@lru_cache(maxsize=32)
def tree_of(text: str) -> ast.Module:
    """Parses Python. Text that does not parse gives an empty module."""
    try:
        return ast.parse(text, "<project>")
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def is_annotated(function: Function) -> bool:
    """Whether a function has any type annotation."""
    arguments = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    return bool(function.returns) or any(argument.annotation for argument in arguments)


def enclosing(tree: ast.AST, line: int) -> Iterator[ast.stmt]:
    """Yields the statements around a line, the outermost first."""
    for child in ast.iter_child_nodes(tree):
        if not isinstance(child, ast.stmt):
            yield from enclosing(child, line) if isinstance(child, ast.ExceptHandler | ast.match_case) else ()
        elif child.lineno <= line <= (child.end_lineno or 0):
            yield child
            yield from enclosing(child, line)


class Guesses:
    """Weighs ty's errors. `project` is all the Python files of the project."""

    def __init__(self, files: Files, project: Collection[Path]) -> None:
        self._files, self._project = files, project

    def is_fact(self, error: Diagnostic, *, is_certain: bool, was_sound: bool) -> bool:
        """Whether an error counts. `was_sound` says that its line is untouched, and had no such error before."""
        if error.code == "invalid-syntax":
            return True
        text = self._files.text(error.path) or ""
        around = list(enclosing(tree_of(text), error.row + 1)) if error.path.suffix != ".ipynb" else []
        line = "".join(text.split("\n")[error.row : error.row + 1])
        if re.search(r"#\s*((type|pyright): *ignore|noqa)", line) or any(_expects_failure(s, error) for s in around):
            return False
        functions = [statement for statement in around if isinstance(statement, Function)]
        # In a class's body, a function of that class is not yet a method.
        is_in_class = any(isinstance(each, ast.ClassDef) for each in around) and not isinstance(
            around[-1], ast.AnnAssign
        )
        is_typed = any(map(is_annotated, functions)) if functions else not is_in_class
        if was_sound and (is_certain or is_typed or not _INFERRED.search(error.message)):
            return True
        conditions = " ".join(ast.unparse(statement.test) for statement in around if isinstance(statement, ast.If))
        if _is_left_out_of_stubs(error):
            return False
        if error.code in _IMPORTS:  # a conditional one may be for another platform
            return not conditions
        if error.code == "unresolved-reference":
            return not (_MAKES_NAMES.search(text) or _FOR_ANOTHER_PYTHON.search(conditions))
        if error.code == "missing-attribute":
            return self._lacks_attribute(error, around, is_typed=is_typed)
        is_typed = is_typed and not _is_test(error.path)
        if is_certain:  # a call that does not fit its function's signature
            return not self._calls_wrapped_method(error) and (is_typed or self._calls_own_function(error))
        if error.message.startswith("Object of type `None`"):
            return is_typed and error.code == "invalid-assignment" and self._stays_none(around)
        return is_typed and _contradicts_a_type(error, around)

    def _stays_none(self, around: list[ast.stmt]) -> bool:
        """`name: T = None` is a common placeholder, for a field or for a variable that is set later. Is it neither?"""
        statement = around[-1] if around else None
        if not (isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)):
            return False
        scopes = [each for each in around if isinstance(each, ast.ClassDef | Function)]
        if scopes and isinstance(scopes[-1], ast.ClassDef):
            return False
        name = statement.target.id
        sets = re.compile(rf"""\b{name}\s*(?::[^=\n]*|,[\w, ]*)?=(?!=)|(?:global|nonlocal|for|as) [\w, ]*\b{name}\b""")
        return sum(len(sets.findall(text)) for text in self._texts_with(name)) <= 1

    def _calls_own_function(self, error: Diagnostic) -> bool:
        """A library's stubs can be narrower than the library."""
        called = re.search(r"(?:function|method|class) `(\w+)[\w.]*`", error.message)
        if not called or called[1].endswith("Mixin") or any(note.path not in self._project for note in error.related):
            return False
        definition = re.compile(rf"\b(def|class) {called[1]}\b")
        return any(map(definition.search, self._texts_with(called[1])))

    def _calls_wrapped_method(self, error: Diagnostic) -> bool:
        """ty does not follow `name = staticmethod(name)` in a class."""
        if not (called := re.search(r"method `(?:\w+\.)*(\w+)`", error.message)):
            return False
        wrapped = re.compile(rf"\b{called[1]} = [\w.]+\({called[1]}\)")
        return any(map(wrapped.search, self._texts_with(called[1])))

    def _lacks_attribute(self, error: Diagnostic, around: list[ast.stmt], *, is_typed: bool) -> bool:
        """It is surely missing only from a module, a built-in type, or a plain class that nobody adds it to."""
        if member := re.match(r"Module `([\w.]+)` has no member `(\w+)`", error.message):
            return not any(isinstance(statement, ast.If) for statement in around) and not self._is_set(member[2])
        if not (missing := _NO_ATTRIBUTE.match(error.message)):
            return False
        classes = [statement.name for statement in around if isinstance(statement, ast.ClassDef)]
        owner = missing[1] or "".join(classes[-1:])
        if owner in _CLOSED_TYPES:  # without annotations it may be inferred from one item of a mixed dict
            return is_typed or "Literal" in owner
        return self._is_plain_class(owner) and not self._is_set(missing[2])

    def _is_set(self, attribute: str) -> bool:
        """Whether any class defines it, as a subclass of a mixin may, or any code assigns it."""
        defines = re.compile(rf"""\b{attribute}\s*(:[^=\n]+)?=(?!=)|def {attribute}\b|["']{attribute}["']""")
        return any(map(defines.search, self._texts_with(attribute)))

    def _is_plain_class(self, name: str) -> bool:
        if name.endswith(("Mixin", "Base")):
            return False
        start = re.compile(rf"^\s*class {name}\b(\((?:object)?\))?:", re.MULTILINE)
        homes = list(filter(start.search, self._texts_with(f"class {name}")))
        return bool(name and homes) and not any(map(_LOOKS_UP_BY_NAME.search, homes))

    def _texts_with(self, word: str) -> Iterator[str]:
        # A project may have hundreds of such errors, so each file is read once and kept.
        return (text for path in self._project if word in (text := self._files.text(path) or ""))


def _contradicts_a_type(error: Diagnostic, around: list[ast.stmt]) -> bool:
    """Whether the types in an error were written down or are built in, rather than inferred."""
    if error.code in _WRONG_FOR_ITS_TYPE:
        words = " ".join([error.message, *(note.message for note in error.related)])
        types = re.findall(r"type `(\w+)", words)
        return bool(types) and set(types) <= set(_CLOSED_TYPES) and not _INFERRED.search(words)
    if error.code == "invalid-assignment" and around and not isinstance(around[-1], ast.AnnAssign):
        return False
    found = error.message.rpartition("found")[2]
    if error.code not in _AGAINST_ANNOTATIONS or _INFERRED.search(found):
        return False
    # Between two classes it may only have narrowed differently from the checker that the author used.
    return not set(_CLOSED_TYPES).isdisjoint(re.findall(r"(?:xpected|found|type|to) `(\w+)", error.message))


def _is_left_out_of_stubs(error: Diagnostic) -> bool:
    """A library's stubs lack its private names, what it only imports, and names of other platforms and versions."""
    member = re.match(r"Module `([\w.]+)` has no member `(\w+)`", error.message)
    if member and (member[2].startswith("_") or _standard_module_imports(member[1], member[2])):
        return True
    return any("was assumed" in note.message for note in error.related)


def _standard_module_imports(module: str, name: str) -> bool:
    """Whether a module of our own Python's standard library imports a name at its top level."""
    stem = Path(sysconfig.get_path("stdlib"), *module.split("."))
    text = text_on_disk(stem / "__init__.py") or text_on_disk(Path(f"{stem}.py")) or ""
    imports = (each for each in tree_of(text).body if isinstance(each, ast.Import | ast.ImportFrom))
    return any((alias.asname or alias.name) == name for statement in imports for alias in statement.names)


def _expects_failure(statement: ast.stmt, error: Diagnostic) -> bool:
    if isinstance(statement, ast.With):
        return any(_EXPECTS_FAILURE.search(ast.unparse(item)) for item in statement.items)
    if not isinstance(statement, ast.Try):
        return False
    caught = " ".join(ast.unparse(handler.type) for handler in statement.handlers if handler.type)
    if error.code in _IMPORTS:
        return bool(re.search("Import|ModuleNotFound|Exception", caught)) or any(not h.type for h in statement.handlers)
    expected = {"missing-attribute": "AttributeError", "unresolved-reference": "NameError"}
    return expected.get(error.code, "TypeError") in caught


def _is_test(path: Path) -> bool:
    """Tests pass wrong types on purpose."""
    return path.name.startswith("test_") or path.stem.endswith("_test") or path.parent.name in ("test", "tests")

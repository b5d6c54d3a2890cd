"""The source of a user's function or class, cut out of the script, module or notebook that defines it.

The rest of that file stays out: it may start the study, and hold paths and keys.
"""

import ast
import importlib.util
import inspect
import io
import linecache
import os
import sys
import textwrap
import tokenize
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

from ...errors import InputError
from .. import privacy
from ..fingerprint import closure_of, globals_of, is_in_library


@dataclass(frozen=True)
class Source:
    """`text` defines `name`. It needs `needed` before it runs, and `used` by the time that it is called."""

    name: str
    text: str
    needed: dict[str, object]
    used: dict[str, object]


def _no_source(name: str) -> InputError:
    return InputError(f"an archive needs the source of {name}, and it has none; define it in a file or a notebook")


def _parsed(file: str, name: str) -> tuple[str, ast.Module]:
    text = "".join(linecache.getlines(file))
    try:
        return text, ast.parse(text)
    except SyntaxError:
        raise _no_source(name) from None


def _is_lambda_of(node: ast.Lambda, code: CodeType) -> bool:
    """Whether its body spans every instruction, since a line may hold several lambdas."""
    first = (node.body.lineno, node.body.col_offset)
    last = (node.body.end_lineno, node.body.end_col_offset)
    spans = [((line, start), (end_line, end)) for line, end_line, start, end in code.co_positions() if start or end]
    return node.lineno == code.co_firstlineno and all(first <= start and end <= last for start, end in spans)  # type: ignore[operator]


def _first_line(node: ast.FunctionDef | ast.ClassDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and _is_lambda_of(node, code)
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        return False
    return _first_line(node) == code.co_firstlineno


def _name_defaults(node: ast.FunctionDef | ast.Lambda, function: FunctionType) -> dict[str, object]:
    """A default that is no literal was computed from names that may be gone, so it gets one for its value."""
    arguments = node.args
    positional = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    defaulted = positional[len(positional) - len(arguments.defaults) :]
    values = dict(zip(defaulted, function.__defaults__ or ())) | (function.__kwdefaults__ or {})
    named = {}
    keywords = [argument.arg for argument in arguments.kwonlyargs]
    for names, defaults in ((defaulted, arguments.defaults), (keywords, arguments.kw_defaults)):
        for place, (name, default) in enumerate(zip(names, defaults)):
            if default is not None and not isinstance(default, ast.Constant):
                defaults[place] = ast.Name(f"default_{name}")
                named[f"default_{name}"] = values[name]
    return named


def _as_written(text: str, node: ast.FunctionDef | ast.ClassDef, first_line: int) -> str:
    """With its comments, unless taking off the indent would change it, as that of a long string would."""
    written = textwrap.dedent("".join(text.splitlines(keepends=True)[first_line - 1 : node.end_lineno]))
    try:
        is_same = ast.dump(ast.parse(written).body[0]) == ast.dump(node)
    except SyntaxError:
        is_same = False
    return written.rstrip() if is_same else ast.unparse(node)


def function_source(function: FunctionType) -> Source:
    code = function.__code__
    text, tree = _parsed(code.co_filename, function.__name__)
    nodes = [node for node in ast.walk(tree) if _defines(node, code)]
    if not nodes or not isinstance(nodes[-1], ast.FunctionDef | ast.Lambda):
        raise _no_source(function.__name__)
    node = nodes[-1]  # the innermost
    needed = _name_defaults(node, function)
    used = globals_of(function) | closure_of(function)
    if isinstance(node, ast.Lambda):
        return Source("anonymous", f"anonymous = {ast.unparse(node)}", needed, used)
    node.decorator_list = []  # what they made of it is an object of its own
    return Source(node.name, _as_written(text, node, node.lineno), needed, used)


def _methods(kind: type) -> list[FunctionType]:
    members = [getattr(member, "fget", getattr(member, "__func__", member)) for member in vars(kind).values()]
    members = [getattr(member, "func", member) for member in members]
    written_in_class = f"{kind.__qualname__}."
    return [m for m in members if inspect.isfunction(m) and m.__code__.co_qualname.startswith(written_in_class)]


def class_source(kind: type) -> Source:
    methods = _methods(kind)
    namespace = methods[0].__globals__ if methods else getattr(sys.modules.get(kind.__module__), "__dict__", {})
    files = [methods[0].__code__.co_filename] if methods else [namespace.get("__file__", "")]
    cells = [f"In[{number}]" for number in reversed(range(len(namespace.get("In", ()))))]  # of a notebook
    for file in files + cells:
        text = namespace["In"][int(file[3:-1])] if file in cells else _parsed(file, kind.__name__)[0]
        nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.ClassDef) and n.name == kind.__name__]
        if nodes:
            break
    else:
        raise _no_source(kind.__name__)
    node = nodes[-1]
    known = {base.__name__: base for base in kind.__bases__} | namespace
    for method in methods:
        known |= closure_of(method)
    used = {name: value for method in methods for name, value in (globals_of(method) | closure_of(method)).items()}
    outside_methods = [part for part in node.body if not isinstance(part, ast.FunctionDef)]
    for method_node in [part for part in node.body if isinstance(part, ast.FunctionDef)]:
        outside_methods += [*method_node.decorator_list, method_node.args]  # type: ignore[list-item]
    parts = [*node.bases, *node.keywords, *node.decorator_list, *outside_methods]
    reads = [n.id for part in parts for n in ast.walk(part) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    needed = {name: known[name] for name in reads if name in known and known[name] is not kind}
    used = {name: value for name, value in used.items() if value is not kind and name not in needed}
    first_line = _first_line(node)
    return Source(kind.__name__, _as_written(text, node, first_line), needed, used)


def imported_names(text: str) -> list[str]:
    """The top-level modules that a piece of source imports."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return list(dict.fromkeys(name.partition(".")[0] for name in names))


def files_of_module(name: str) -> dict[str, Path]:
    """The files of a module or package of the user's own, by their paths from its parent folder."""
    try:
        spec = None if name == __name__.partition(".")[0] else importlib.util.find_spec(name)
    except ValueError:  # it was not made by an import, as a script is not
        spec = None
    if spec is None:
        return {}
    folders = [Path(folder) for folder in spec.submodule_search_locations or () if not is_in_library(folder)]
    if folders:
        return {file.relative_to(folder.parent).as_posix(): file for folder in folders for file in folder.rglob("*.py")}
    is_own_file = spec.origin is not None and spec.origin.endswith(".py") and not is_in_library(spec.origin)
    return {f"{name}.py": Path(str(spec.origin))} if is_own_file else {}


def _is_path_here(text: str) -> bool:
    """An absolute path that begins in a folder which this machine has."""
    found = privacy.ABSOLUTE_PATH.search(text)
    return found is not None and os.path.isdir(os.path.join(*Path(found[0]).parts[:2]))


def require_public(text: str, origin: str, secrets: list[str]) -> None:
    """Code is archived as it is, so it must hold no absolute path and no key."""
    last_words = ["", "", ""]
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        word = token.string
        if token.type in (tokenize.NL, tokenize.NEWLINE) or word.startswith("#!"):
            continue
        where = f"{origin} cannot go into an archive: its line {token.start[0]}"
        is_literal = token.type in (tokenize.STRING, tokenize.NUMBER)
        if token.type != tokenize.NAME and _is_path_here(word):
            raise InputError(f"{where} has an absolute path. Use one from the folder that the study runs in.")
        name = last_words[-3] if last_words[-2] == "]" else last_words[-2]
        is_assigned_key = is_literal and last_words[-1] in "=:," and privacy.is_secret(name.strip("'\""))
        if (is_assigned_key and len(word) >= privacy.SHORTEST_SECRET) or privacy.without_secrets(word, secrets) != word:
            raise InputError(f"{where} has a licence key. Put that in the solver's licence file.")
        last_words = [*last_words[1:], word]

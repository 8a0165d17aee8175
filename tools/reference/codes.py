"""docs/reference/codes.md, from every place in the source that makes an error or a warning."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import kinwise
from kinwise import errors
from tools.reference.markdown import document, table

INTRODUCTION = """\
Every [error](../api.md#errors) and warning has a stable `code`. Each is shown with a part of one of its messages,
where … stands for your names and values. The whole message also says what to do."""
_WARNING = "warning"
_CODE = re.compile(r"[a-z]+(_[a-z]+)+")
_MESSAGES = ("detail", "fault", "words")  # What the source calls a message.


def page() -> str:
    modules = {path: ast.parse(path.read_bytes()) for path in sorted(Path(kinwise.__file__).parent.rglob("*.py"))}
    found: dict[tuple[str, str], list[str]] = {}
    statuses = _statuses(list(modules.values()))
    made = (each for path, module in modules.items() for each in _made_in(module, statuses, "ingest" in path.parts))
    for code, status, message in made:
        found.setdefault((code, status), []).append(re.split(r"(?<=[\w`…)])\. ", message)[0].removesuffix("."))
    rows = [(f"`{code}`", status, _clearest(messages)) for (code, status), messages in sorted(found.items())]
    refusals = table(["code", "status", "says"], [row for row in rows if row[1] != _WARNING])
    warnings = table(["code", "says"], [(code, says) for code, status, says in rows if status == _WARNING])
    return document("Errors and warnings", INTRODUCTION, "## Errors", refusals, "## Warnings", warnings)


def _statuses(modules: list[ast.Module]) -> dict[str, str]:
    """By name, the status of each kind of error, and of each function that returns one or a warning."""
    known = {name: str(kind.status) for name, kind in vars(errors).items() if hasattr(kind, "status")}
    known |= {"Notice": _WARNING, "KinwiseError": ""}
    for node in (node for module in modules for node in ast.walk(module)):
        made = node.bases if isinstance(node, ast.ClassDef) else [getattr(node, "returns", None)]
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and made and made[0] and ast.unparse(made[0]) in known:
            known.setdefault(node.name, known[ast.unparse(made[0])])
    return known


def _made_in(module: ast.Module, statuses: dict[str, str], in_tuples: bool) -> Iterator[tuple[str, str, str]]:
    """A code stands beside its message: in a call, or among the readers, in a tuple that becomes a warning."""
    assigned = sorted((node for node in ast.walk(module) if isinstance(node, ast.Assign)), key=lambda n: n.lineno)

    def message(node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id in _MESSAGES:
            earlier = [n for n in assigned if n.lineno < node.lineno and ast.unparse(n.targets[0]) == node.id]
            return f"{_text(earlier[-1].value) if earlier else '…'} "
        return _text(node)

    for node in ast.walk(module):
        if isinstance(node, ast.Tuple) and in_tuples:
            parts, named, status = node.elts, {}, _WARNING
        elif isinstance(node, ast.Call):
            named, maker = {each.arg: each.value for each in node.keywords}, ast.unparse(node.func).split(".")[-1]
            parts = [*node.args, *filter(None, [named.get("detail")])]
            status = _text(parts[0]) if maker == "problem" else statuses.get(maker, _WARNING * ("warn" in maker))
        else:
            continue
        texts = [text.strip(" ,:") for text in map(message, parts) if " " in text]
        codes = [code for part in parts for code in _choices(part) if _CODE.fullmatch(code) and texts and status]
        for code in _choices(named["code"]) if "code" in named else codes:
            yield code, status.replace("…", ""), max(texts, key=len, default="…")


def _choices(node: ast.expr) -> list[str]:
    if isinstance(node, ast.IfExp):
        return [*_choices(node.body), *_choices(node.orelse)]
    return [str(node.value)] if isinstance(node, ast.Constant) else []


def _text(node: ast.expr) -> str:
    match node:
        case ast.Constant():
            return str(node.value)
        case ast.JoinedStr():
            return re.sub("…+", "…", "".join(map(_text, node.values)))
        case ast.BinOp(op=ast.Add()):
            return _text(node.left) + _text(node.right)
        case ast.IfExp():
            return _text(node.body)
    return "…"


def _clearest(messages: list[str]) -> str:
    """The one with the most words of its own, for each gap."""
    return max(messages, key=lambda message: min(len(message), 80) / (2 + message.count("…")))

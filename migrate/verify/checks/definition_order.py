"""What a definition may take from the moment at which it is made, or from its rank among others."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrate.index.extract.builder import end_of
from migrate.infer.values import Class
from migrate.models.liveness import Names
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import DEFINITIONS, FUNCTIONS, DottedName, dotted
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.side import Side

_PROCESS_STATE = Names(
    """os.environ.* os.getenv os.getcwd os.path.abspath os.path.realpath os.path.exists
    os.path.isfile os.path.isdir os.path.expanduser os.path.expandvars sys.path.* sys.argv.*
    sys.modules.* sys.stdin.* sys.stdout.* sys.stderr.* pathlib.Path.cwd pathlib.Path.home
    importlib.util.find_spec datetime.datetime.now datetime.datetime.utcnow datetime.date.today
    torch.cuda.* django.conf.settings.*"""
)
_MAKE_CONSTANTS = ("compile", "frozenset", "tuple", "TypeVar", "getLogger", "Path", "object")
_LOOKS_INSIDE = frozenset({ast.Call, ast.Subscript, ast.BinOp, ast.Starred, ast.Dict, ast.Compare})
_LISTS_NAMES = re.compile(r"\b(?:vars|globals|locals)\(|__dict__")


def order_faults(change: Change, pair: Pair) -> Iterator[str]:
    """Clauses that say why a displaced definition may turn out otherwise."""
    for side, statement in ((change.base, pair.old), (change.head, pair.new)):
        if name := _changing_input(side, statement):
            yield f"is made from `{name}`, which changes"
    if name := _state_read(change.head, pair.new, set()):
        for other in _passed(change, pair):
            side = change.head if change.head.file(other.file.path) is other.file else change.base
            if side.loading.effect_of(other):
                yield f"reads `{name}`, which the statement at {other.place} may change"
        if change.counterpart.get(pair.old.file) is not pair.new.file:
            if "environ" in name or "getenv" in name:
                for path in _setting_the_environment(change.head, pair.new):
                    yield f"reads the environment, which {path} sets"
    yield from _ranked(change, pair)


def _read_at_once(statement: StatementNode) -> Iterator[DottedName]:
    tokens = (token for inner in _running(statement) for token in inner.skeleton.tokens)
    return (token for token in tokens if isinstance(token, DottedName))


def _running(statement: StatementNode) -> Iterator[StatementNode]:
    """The statement, and those in it that run with it."""
    yield statement
    if not isinstance(statement.node, FUNCTIONS):
        for block in statement.blocks:
            for inner in block.statements:
                yield from _running(inner)


def _changing_input(side: Side, statement: StatementNode) -> str:
    """A variable that the statement reads as it runs, and that other code rebinds or fills."""
    for chain in _read_at_once(statement):
        referent = side.referent_in(statement.block, chain.value)
        variables = [s for s in side.statements(referent) if not isinstance(s.node, DEFINITIONS)]
        if len(variables) > 1 and chain.names[0] != statement.name:
            return chain.value
        word = re.escape(chain.names[referent.length - 1])
        filling = rf"\b{word}(?:\[.*\] *[-+|]?=[^=]|\.(?:append|extend|add|update|pop|insert)\()"
        if variables and any(re.search(filling, s.file.code) for s in (statement, *variables)):
            return chain.value
    return ""


def _state_read(side: Side, statement: StatementNode, seen: set[StatementNode]) -> str:
    """Something that other code could change, and that making the definition looks at."""
    is_called = bool(seen)
    seen.add(statement)
    for inner in statement.walk() if is_called else _running(statement):
        looks_inside = not _LOOKS_INSIDE.isdisjoint(inner.skeleton.shape)
        for chain in inner.skeleton.tokens:
            if not isinstance(chain, DottedName) or isinstance(chain.nodes[0].ctx, ast.Store):
                continue
            referent = side.referent(inner.file, chain)
            rest = chain.names[referent.length :]
            if referent.origin and ".".join((referent.origin.name, *rest)) in _PROCESS_STATE:
                return chain.value
            for source in (s for s in side.statements(referent) if s.block.owner is None):
                if rest and side.model.search.storing(rest[0]):
                    return chain.value
                if isinstance(source.node, FUNCTIONS):
                    if looks_inside and source not in seen:
                        if name := _state_read(side, source, seen):
                            return name
                elif source.target and source is not statement:
                    if side.writers(source.file.path, source.target.id):
                        return chain.value
                    if (rest or looks_inside) and _may_be_mutable(source):
                        return chain.value
    return ""


def _may_be_mutable(variable: StatementNode) -> bool:
    value = variable.node.value
    if isinstance(value, ast.Call):
        return not dotted(value).endswith(_MAKE_CONSTANTS)
    return isinstance(value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp)


def _passed(change: Change, pair: Pair) -> list[StatementNode]:
    """The statements that ran before it and may now run after it, or the other way round."""
    old, new, successor = pair.old, pair.new, change.alignment.successor
    if change.counterpart.get(old.file) is not new.file:
        return [s for one in (old, new) for s in one.block.statements[: one.position]]
    return [
        successor[s]
        for s in old.block.statements
        if s in successor and (s.position < old.position) != (successor[s].position < new.position)
    ]


def _setting_the_environment(side: Side, statement: StatementNode) -> list[str]:
    keys = "|".join(re.findall(r"[\"'](\w+)[\"']", statement.text))
    setting = rf"""environ(?:\[["'](?:{keys})["']\] *=[^=]|\.setdefault\(\s*["'](?:{keys})["'])"""
    paths = side.model.search.matching(rf"{setting}|load_dotenv\(")
    return [path for path in paths if not side.loading.liveness.code.paths.is_test(path)]


def _ranked(change: Change, pair: Pair) -> Iterator[str]:
    base, old = change.base, pair.old
    symbol, liveness = base.symbol(old), base.loading.liveness
    if change.counterpart.get(old.file) is pair.new.file:
        for hold in liveness.graph.computed_names.edges(symbol):
            if _LISTS_NAMES.search(liveness.code.rows(hold.path)[hold.line - 1]):
                yield f"{liveness.place(hold)} goes through the names there in order"
    if isinstance(old.node, ast.ClassDef) and old.node.bases:
        file, search = base.model.files[old.file.path], base.model.search
        for scope in liveness.code.outline(file.path).bodies(symbol, "class"):
            for above in base.model.hierarchy.ancestry(Class(file, scope)).classes[1:]:
                near = set(search.files_containing("__subclasses__"))
                asking = rf"\b(?:{above.body.name}|[a-z_]\w*)\.__subclasses__"
                for path in search.matching(asking, sorted(near)):
                    if search.contains(path, above.body.name) or _is_given_to(base, above, path):
                        yield f"{path} may list the subclasses of `{above.body.name}`"


def _is_given_to(side: Side, cls: Class, path: str) -> bool:
    return any(use.file.path == path for use in side.model.flow.class_object(cls))


def unready(side: Side, file: ParsedFile) -> Iterator[tuple[str, StatementNode]]:
    """Each name that code which runs on import may need before it is bound, with that code."""
    indexed = side.indexed(file)
    for statement in file.body.statements:
        runs = any(
            ast.Call in s.skeleton.shape or getattr(s.node, "decorator_list", 0)
            for s in _running(statement)
        )
        pending = [chain.names[0] for chain in _read_at_once(statement)] if runs else []
        end, seen = end_of(statement.node), set(pending)
        while pending:
            found = indexed.bindings_of(name := pending.pop(), 0)
            if found and all(b.at > end and not b.from_inner for b in found):
                yield name, statement
            for one in side.statements(side.referent_in(file.body, name)):
                words = re.findall(r"\w+", one.text) if one.file is file else []
                pending += (fresh := (indexed.scopes[0].bindings.keys() & words) - seen)
                seen |= fresh

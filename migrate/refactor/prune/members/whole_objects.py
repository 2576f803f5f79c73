"""What reads an attribute without naming it: `vars`, pickling, and a dataclass's own methods."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property

from migrate.flow.nodes import RETURN, Escape, Sink
from migrate.flow.sites import Site
from migrate.index.facts import Call, ContainerLiteral
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import UNKNOWN, Class, External, ExternalValue, Unknown
from migrate.models import liveness
from migrate.models.reflection import Kind
from migrate.refactor.prune.dynamic.escapes import ObjectEscapes
from migrate.refactor.prune.dynamic.listings import keys_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at

_LISTING: tuple[Kind, ...] = ("table", "list", "pairs", "fields", "values")
_PICKLING = ("__getstate__", "__reduce__", "__reduce_ex__")
_MAX_HOLDERS = 12  # classes that hold an object, or hold those; with more, it escapes


class WholeObjects:
    def __init__(self, code: Code, escapes: ObjectEscapes) -> None:
        self._code, self._model, self._escapes = code, code.model, escapes
        self._readers = cache(lambda cls, is_field: [*self._find_readers(cls, is_field)])

    def edges(self, symbol: Symbol) -> Iterator[ReachEdge]:
        cls = Class(self._model.files[symbol.path], symbol.scope)
        is_field = self._model.is_field(cls, symbol.name)
        yield from self._readers(cls, is_field)
        for sink in self._code.objects(cls).sinks:
            if (site := self._listing(sink)) and (keys := keys_of(site.file, site.expr)):
                if any(site.file.text(key) in (None, symbol.name) for key in keys):
                    yield from self._code.doubts_at(site.file, site.expr, "may be looked up here")

    def _find_readers(self, cls: Class, is_field: bool) -> Iterator[ReachEdge]:
        if is_field and any(map(_is_ordered, (cls, *self._model.hierarchy.subclasses(cls)))):
            yield doubt_at(cls.file.path, cls.body.first_line, "takes part in its class's order")
        holders, title = [cls], f"a `{cls.body.name}`"
        for holder in holders:
            if len(holders) > _MAX_HOLDERS:
                reason = f"may be read, as more classes hold {title} than a search follows"
                yield doubt_at(cls.file.path, cls.body.first_line, reason)
                return
            what = title if holder == cls else f"{title} in a `{holder.body.name}`"
            is_shown = is_field and self._model.hierarchy.has_fields(holder)
            sinks, escapes = self._code.objects(holder)
            for sink in sinks:
                if self._reads_all(sink, is_shown=is_shown, is_holder=holder != cls):
                    reason = f"may be read here, with all the attributes of {what}"
                    yield from self._code.doubts_at(sink.file, sink.by, reason)
            for escape in escapes:
                if who := self._reader(escape, holder, is_shown=is_shown):
                    reason = f"may be read by {who}, as {what} goes to {escape.reason} here"
                    yield doubt_at(escape.file.path, escape.place.line, reason)
            holders += (one for one in self._escapes.holders(holder) if one not in holders)

    def _listing(self, sink: Sink) -> Site | None:
        is_given = sink.how in ("argument", "receiver") and sink.path in ((), (RETURN,))
        site = self._model.sites.at(sink.file, sink.by) if is_given else None
        return site if site and site.kind in _LISTING and site.owner == sink.held else None

    def _reads_all(self, sink: Sink, *, is_shown: bool, is_holder: bool) -> bool:
        """`is_shown`: the object has a `__repr__` and an `__eq__` that go through its fields."""
        file = sink.file
        if site := self._listing(sink):
            is_deep = not is_holder or file.last_name(site.expr) in ("asdict", "astuple")
            return is_deep and (site.kind != "table" or keys_of(file, site.expr) is None)
        if sink.how == "receiver" and file.last_name(sink.by) in _PICKLING:
            return True
        if is_shown and sink.how == "called" and self._code.outline(file.path).is_doctest(sink.by):
            return True  # an example prints its result
        if not is_shown or RETURN in sink.path:
            return False
        if sink.how in ("operand", "index") or _is_hashed(sink):
            return True
        if sink.how == "receiver":
            return file.last_name(sink.by) in liveness.COMPARING_MEMBERS
        if sink.how != "argument":
            return False
        is_followed = not self._model.graph.arguments.callees(file, sink.by).summaries
        is_unpacking = any(not k.name for k in getattr(file.exprs[sink.by], "keywords", ()))
        is_held = file.last_name(sink.by) in liveness.HOLDING_CALLS and not is_unpacking
        return not (is_followed or is_held)

    def _reader(self, escape: Escape, cls: Class, *, is_shown: bool) -> str:
        """Who may go through all of an object that escapes, if anyone may."""
        dotted = escape.library.replace("()", "")
        if escape.library in self._model.hierarchy.ancestry(cls).external and not escape.trail:
            return ""  # judged with the bases
        is_foreign = dotted in liveness.REFLECTIVE or dotted not in liveness.NON_REFLECTIVE
        if dotted and (is_foreign or dotted in liveness.STATE_READERS):
            return "a library"
        if is_shown:
            return "its `__repr__` or `__eq__`"
        return f"the code at {self._blind_readers[0].place}" if self._blind_readers else ""

    @cached_property
    def _blind_readers(self) -> list[Site]:
        """The first place that goes through all of an object of which nothing is known."""
        model = self._model
        for kind in ("table", "list", "pairs"):
            for site in model.sites.of([kind]):
                name = site.file.last_name(site.expr)
                if name in ("vars", "__dict__", "dir", "getmembers") and self._is_blind(site):
                    if kind != "table" or keys_of(site.file, site.expr) is None:
                        return [site]
        return next(([site] for site in self._pickling() if self._is_blind(site)), [])

    def _is_blind(self, site: Site) -> bool:
        owners = self._model.sites.owners(site) or UNKNOWN
        return any(isinstance(owner, Unknown | ExternalValue) for owner in owners)

    def _pickling(self) -> Iterator[Site]:
        model = self._model
        for word in ("dump", "dumps"):
            paths = set(model.search.files_containing(word))
            for file in model.files.load(sorted(paths & {*model.search.files_with_text("ickle")})):
                for read in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
                    values = model.types.value(file, read)
                    if any(type(one) is External and "ickle." in one.dotted for one in values):
                        for index in calls_of(file, read):
                            if type(call := file.exprs[index]) is Call and call.args:
                                yield Site("table", file, index, call.args[0])


def _is_hashed(sink: Sink) -> bool:
    """Whether an object has been a set's item or a dict's key on the way."""
    trail = sink.trail
    while trail and (path := getattr(trail.vertex, "path", ())):
        file = getattr(trail.vertex, "file", None)
        held = file.expr(getattr(trail.vertex, "expr", -1)) if file else None
        if path[0].kind == "key" or (type(held) is ContainerLiteral and held.kind == "set"):
            return True
        trail = trail.previous
    return False


def _is_ordered(cls: Class) -> bool:
    """`<` leaves no fact, so its operands are not known."""
    calls = (call for call in map(cls.file.expr, cls.body.decorators) if type(call) is Call)
    return any(keyword.name == "order" for call in calls for keyword in call.keywords)

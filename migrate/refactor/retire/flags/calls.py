"""A flag that is a call: of a function, of a method of one object, or of a library's function."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from functools import partial

from codemods.fold.values import Known, is_same
from migrate.errors import MigrateError
from migrate.index.facts import Attribute, Name
from migrate.index.symbols import Symbol
from migrate.infer.values import External, ExternalValue, Function, StringPattern
from migrate.refactor.retire.copies import as_call
from migrate.refactor.retire.flags import environment
from migrate.refactor.retire.flags.flag import Flag, Key, Need, Setting, unknown
from migrate.refactor.retire.flags.variables import defined_by, note_default, overrides
from migrate.refactor.retire.request import Request
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import Read, Store, UseFinder, last_name, removal_of
from migrate.references.lookup import UnknownSymbolError, find_symbols

_SETTING = re.compile(r"set(_value)?|override|patch|put")
_RESETTING = re.compile(r"clear|reset|unset")
_HOLDERS = ("variable", "class attribute", "field", "attribute")


def call_flag(finder: UseFinder, request: Request) -> Flag:
    flag = _found(finder, request)
    flag.reads = [*map(_awaited, flag.reads)]
    return flag


def _awaited(read: Read) -> Read:
    """The value of a coroutine function's call is what `await` gives."""
    unit, node = read.spot
    if isinstance(read.spot.parent, ast.Await):
        return read._replace(spot=read.spot.to(read.spot.parent))
    callees = unit.model.types.value(unit.file, unit.index(getattr(node, "func", node)))
    if any(isinstance(one, Function) and unit.context.is_async(one) for one in callees):
        return read._replace(obstacle=read.obstacle or "is not awaited on the spot")
    return read


def _found(finder: UseFinder, request: Request) -> Flag:
    calls = _CallFlag(finder, request)
    owner, _, method = request.symbol.rpartition(".")
    # `os.getenv` is the library's, whatever tail of a name in the project it spells.
    is_standard = request.symbol.partition(".")[0] in sys.stdlib_module_names and bool(owner)
    if is_standard and calls.of_library():
        return calls.flag
    try:
        calls.of_function(_defined(finder, request.symbol, ("function", "method", "variable")))
    except UnknownSymbolError as error:
        try:
            calls.of_object(_defined(finder, owner, _HOLDERS), method)
        except UnknownSymbolError:
            if ":" in request.symbol or not calls.of_library():
                raise UnknownSymbolError(
                    f"{error} Nor does it call a library's function as `{request.flag}`."
                ) from None
    return calls.flag


def _defined(finder: UseFinder, spelled: str, kinds: tuple[str, ...]) -> list[Symbol]:
    model = finder.model
    found = sorted(model.origins(find_symbols(model, spelled))) if spelled else []
    if not (symbols := [symbol for symbol in found if model.kind(symbol) in kinds]):
        raise UnknownSymbolError(f"`{spelled}`: the project defines no such function.")
    return symbols


class _CallFlag:
    def __init__(self, finder: UseFinder, request: Request) -> None:
        self._finder, self._model, self._request = finder, finder.model, request
        self._arguments = request.arguments or ()
        self._texts = [one for one in self._arguments if isinstance(one, str) and one]
        self.flag = Flag(request.flag, request.value)

    def of_function(self, symbols: list[Symbol]) -> None:
        flag = self.flag
        uses = self._finder.of(symbols, self._paths(symbols[0].name))
        for read in uses.reads:
            if call := as_call(read):
                flag.reads += [call] * self._fits(call.spot)
            elif not self._arguments and not self._is_harmless(read.spot):
                flag.reads.append(
                    read._replace(obstacle="hands the function on, to be called later")
                )
        for store in uses.stores:
            is_declaration = isinstance(store.spot.node, ast.Name) and not any(
                store.spot.unit.owners(store.spot.node)
            )
            if not (is_declaration and store.spot.unit.path == symbols[0].path):
                flag.settings.append(self._replacement(store))
        flag.keys += (Key(text, self._meaning) for text in self._texts[:1])
        if self._arguments:
            return
        flag.symbols = uses.symbols
        own = [one for one in uses.definitions if defined_by(one) in symbols]
        flag.settings += overrides(uses, symbols)
        for definition in own[:1]:
            note_default(flag, definition)

    def of_object(self, symbols: list[Symbol], method: str) -> None:
        """As `Envs.SPEC_V2.get()`. With a key, the object serves other flags too, and stays."""
        flag, name = self.flag, symbols[0].name
        uses = self._finder.of(symbols, self._paths(name))
        others = []
        for read in uses.reads:
            user = read.spot.parent
            is_method = isinstance(user, ast.Attribute) and user.attr == method
            call = as_call(read._replace(spot=read.spot.to(user))) if is_method else None
            flag.reads += [call] if call and self._fits(call.spot) else []
            others += [] if call else [read]
        if self._arguments:
            flag.keys += (Key(text, self._meaning) for text in self._texts[:1])
            return
        flag.symbols = uses.symbols
        first = next((s for s in uses.stores if s.spot.unit.path == symbols[0].path), None)
        if not flag.reads and first and first.value and isinstance(first.value.node, ast.Call):
            unit, made = first.value
            classes = self._model.types.value(unit.file, unit.index(made))
            is_known = bool(classes) and all(hasattr(one, "cls") for one in classes)
            if is_known and not self._model.types.members.target(classes, method).symbols:
                raise MigrateError(f"{first.spot.place}: `{name}` has no method `{method}`.")
        if first and first.value:
            flag.declarations.append(first.spot)
            flag.default = first.value, self._default(first.value)
            texts = environment.names_in(first.value.node)
            # A descriptor that is given no name may take its attribute's.
            is_given = any(map(environment.names_in, getattr(first.value.node, "args", ())))
            named = [name] if environment.is_variable_name(name) and not is_given else []
            flag.keys += (Key(text, self._meaning) for text in dict.fromkeys([*named, *texts]))
        how = "puts another object in its place"
        flag.settings += (Setting(s.spot, unknown, how=how) for s in uses.stores if s is not first)
        for read in others:
            self._note_other_use(read)

    def of_library(self) -> bool:
        """Whether the project makes such a call."""
        wanted, flag = self._request.symbol, self.flag
        is_environment = wanted in environment.READERS and bool(self._texts)
        names = environment.READERS if is_environment else (wanted,)
        for spot, dotted in self._library_reads({name.rpartition(".")[2] for name in names}):
            if any(dotted == name or dotted.endswith(f".{name}") for name in names):
                call = as_call(Read(spot))
                if call and self._fits(call.spot):
                    self._note_library_call(call.spot, is_environment)
        flag.keys += (
            Key(text, Known if is_environment else self._meaning) for text in self._texts[:1]
        )
        if is_environment:
            flag.other_reads += environment.lookups(self._finder.units, self._texts[0], flag.value)
        return bool(flag.reads or flag.other_reads)

    def _note_library_call(self, call: Spot, is_environment: bool) -> None:
        read = Read(call, obstacle=call.unit.frozen and f"stands in a file that {call.unit.frozen}")
        given = [*call.node.args, *(keyword.value for keyword in call.node.keywords)]
        fallback = given[1:2] if is_environment and len(self._arguments) == 1 else []
        if self.flag.value is not None or not fallback:
            self.flag.reads.append(read)
        elif known := call.to(fallback[0]).value:  # the variable is not set
            self.flag.other_reads.append((read, known.value))
        else:
            self.flag.reads.append(read._replace(obstacle="has a default that is no literal"))

    def _library_reads(self, names: set[str]) -> Iterator[tuple[Spot, str]]:
        model = self._model
        paths = sorted(
            {
                path
                for name in names
                for path in self._paths(name) or model.search.files_containing(name)
            }
        )
        for file in model.files.load(paths):
            aliases = {entry.bound for entry in file.renaming_imports if entry.name in names}
            for name in sorted(names | aliases):
                for index in (
                    *file.facts.names.get(name, ()),
                    *file.facts.attributes.get(name, ()),
                ):
                    expr, values = file.exprs[index], model.types.value(file, index)
                    assert isinstance(expr, Name | Attribute)
                    if len(values) == 1 and isinstance(
                        one := next(iter(values)), External | ExternalValue
                    ):
                        yield self._finder.units.spot(file.path, expr.at), one.dotted

    def _paths(self, name: str) -> list[str] | None:
        """The files that may spell the key or a constant for it, or patch the function."""
        if not self._texts:
            return None
        model, key = self._model, self._texts[0]
        paths = set(model.search.files_with_text(key))
        for file in model.files.load(sorted(paths)):
            for index in file.facts.texts:
                for _, constant, _ in file.bound_to(index) if file.text(index) == key else ():
                    paths.update(model.search.files_containing(constant))
        holders = model.search.files_containing(name)
        paths.update(model.search.matching(rf"""{name}(?:["']|\s+as\s)""", holders))
        return sorted(paths)

    def _fits(self, call: Spot) -> bool:
        """Whether a call's first arguments are the flag's."""
        unit, node = call
        given = list(node.args)
        if len(given) < len(self._arguments) and node.keywords:
            callees = self._model.types.value(unit.file, unit.index(node.func))
            named = {keyword.arg: keyword.value for keyword in node.keywords}
            functions = [one for one in callees if isinstance(one, Function)]
            order = [p.name for f in functions[:1] for p in f.body.parameters[f.bound :]]
            rest = [named.get(name) for name in order[len(given) :]]
            given += rest if functions else named.values()
        pairs = zip(given, self._arguments, strict=False)
        return len(given) >= len(self._arguments) and all(
            one is not None and self._is_literal(call.to(one), wanted) for one, wanted in pairs
        )

    def _is_literal(self, given: Spot, wanted: object) -> bool:
        if known := given.value:
            return is_same(known.value, wanted)
        unit, node = given
        symbols = self._model.origins(unit.symbols(node))
        if (
            not isinstance(wanted, str)
            or not symbols
            or "parameter" in map(self._model.kind, symbols)
        ):
            return False
        return self._model.types.value(unit.file, unit.index(node)) == {StringPattern((wanted,))}

    def _is_harmless(self, function: Spot) -> bool:
        return last_name(function.parent) in ("cache_clear", "cache_info", "__name__", "__doc__")

    def _replacement(self, store: Store) -> Setting:
        """As `patch("pkg.is_v2", return_value=True)`, or a lambda in its place."""
        keywords = getattr(store.spot.node, "keywords", ())
        results = [keyword.value for keyword in keywords if keyword.arg == "return_value"]
        if store.value and isinstance(store.value.node, ast.Lambda):
            results.append(store.value.node.body)
        removal = store.removal
        if results and isinstance(store.spot.node, ast.Call):
            removal = removal or removal_of(store.spot)
            if removal is store.spot.node and not store.value:
                removal = None  # the decorated function is handed a mock
        return Setting(
            store.spot,
            lambda: store.spot.to(results[0]).value if results else None,
            (removal,) if removal and not self._arguments else (),
            "replaces the function",
        )

    def _default(self, made: Spot) -> Known | None:
        """`True` for `EnvBool(True)` and for `Flag("name", default=True)`."""
        call = made.node
        if not isinstance(call, ast.Call):
            return None
        given = [keyword.value for keyword in call.keywords if keyword.arg == "default"]
        given += [one for one in call.args if not environment.names_in(one)]
        known = made.to(given[0]).value if given else None
        return known if known and isinstance(known.value, type(self.flag.value) | None) else None

    def _note_other_use(self, read: Read) -> None:
        flag, user = self.flag, read.spot.to(read.spot.parent)
        if not isinstance(user.node, ast.Attribute) or not isinstance(user.node.ctx, ast.Load):
            flag.settings.append(
                Setting(read.spot, unknown, how="hands it to code that may set it")
            )
            return
        name, call = user.node.attr, as_call(Read(user))
        given = [*call.spot.node.args, *(k.value for k in call.spot.node.keywords)] if call else []
        removal = (found,) if call and read.is_sure and (found := removal_of(call.spot)) else ()
        if len(given) == 1 and _SETTING.fullmatch(name):
            flag.settings.append(
                Setting(read.spot, partial(self._given, user.to(given[0])), removal)
            )
        elif call and not given and _RESETTING.fullmatch(name):
            default = flag.default[1] if flag.default else None
            flag.settings.append(Setting(read.spot, lambda: default, removal, "resets it"))
        elif _SETTING.fullmatch(name) or (call and self._changes_object(user)):
            flag.settings.append(Setting(read.spot, unknown, how=f"may set it through `{name}`"))
        else:
            flag.needs.append(Need(read.spot))

    def _changes_object(self, method: Spot) -> bool:
        unit, node = method
        callees = self._model.types.value(unit.file, unit.index(node))
        return not callees or not all(map(unit.context.is_getter, callees))

    def _given(self, value: Spot) -> Known | None:
        """A setter may take the text of the variable behind the flag, such as "0"."""
        return (known := value.value) and self._meaning(known.value)

    def _meaning(self, given: object) -> Known | None:
        return environment.parsed(given, like=self.flag.value)

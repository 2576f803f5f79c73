"""What libraries do with names: one small file each, gathered here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution
from migrate.infer.frameworks import commands, orm, pydantic, pytest, stdlib, torch, triton, web
from migrate.infer.frameworks.framework import Framework

if TYPE_CHECKING:
    from migrate.flow.graph import Use
    from migrate.index.file import File
    from migrate.index.symbols import Symbol
    from migrate.infer.values import Class, Function, Values
    from migrate.references.model import Model

_ALL: list[Framework] = [
    m.FRAMEWORK for m in (stdlib, commands, orm, pydantic, pytest, torch, triton, web)
]


def _words(pick: Callable[[Framework], str]) -> frozenset[str]:
    return frozenset(word for framework in _ALL for word in pick(framework).split())


TRANSPARENT_DECORATORS = _words(lambda f: f.transparent_decorators)
FIELD_DECORATORS = _words(lambda f: f.field_decorators)
FIELD_BASES = _words(lambda f: f.field_bases)
REPLACING_CALLS = _words(lambda f: f.replacing_calls)
COPYING_CALLS = _words(lambda f: f.copying_calls) | REPLACING_CALLS
DUMPING_CALLS = _words(lambda f: f.dumping_calls)
FIELD_LISTERS = _words(lambda f: f.field_listers)
SELF_METHODS = _words(lambda f: f.self_methods)
SETTING_METHODS = _words(lambda f: f.setting_methods)
DUMPING_METHODS = _words(lambda f: f.dumping_methods)
RECORD_CLASSES = _words(lambda f: f.record_classes)
CALL_ASSERTIONS = _words(lambda f: f.call_assertions)
DUCK_METHODS = _words(lambda f: f.duck_methods)
DECLARING = tuple(sorted(_words(lambda f: f.declaring)))
KNOWN_MEMBERS = {
    base: frozenset(names.split()) for f in _ALL for base, names in f.known_members.items()
}
RELAYING_CALLS = {call: position for f in _ALL for call, position in f.relaying_calls.items()}
METHOD_RESULTS = {method: result for f in _ALL for method, result in f.method_results.items()}


def call_method(model: Model, cls: Class) -> str:
    known = (pair for framework in _ALL for pair in framework.call_methods.items())
    return next((m for base, m in known if model.hierarchy.derives_from(cls, [base])), "__call__")


def attribute_target(model: Model, dotted: str, name: str) -> Resolution | None:
    answers = (f.attribute_target(model, dotted, name) for f in _ALL if f.attribute_target)
    return next((answer for answer in answers if answer is not None), None)


def argument_target(model: Model, use: Use, name: str) -> Resolution | None:
    answers = (f.argument_target(model, use, name) for f in _ALL if f.argument_target)
    return next((answer for answer in answers if answer is not None), None)


def key_target(model: Model, file: File, container: int, name: str) -> Resolution:
    answers = (f.key_target(model, file, container, name) for f in _ALL if f.key_target)
    return Resolution.union(filter(None, answers))


def definition_target(model: Model, file: File, symbol: Symbol) -> Resolution:
    answers = (f.definition_target(model, file, symbol) for f in _ALL if f.definition_target)
    return Resolution.union(filter(None, answers))


def parameter_values(model: Model, function: Function, name: str) -> Values | None:
    answers = (f.parameter_values(model, function, name) for f in _ALL if f.parameter_values)
    return next(filter(None, answers), None)


def stored_key(model: Model, file: File, symbol: Symbol) -> str:
    answers = (f.stored_key(model, file, symbol) for f in _ALL if f.stored_key)
    return next(filter(None, answers), "")

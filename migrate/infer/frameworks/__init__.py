"""Frameworks that tie names together by convention: one small file each, gathered here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate import models
from migrate.index.symbols import Resolution
from migrate.infer.frameworks import (
    attrs,
    celery,
    commands,
    django,
    endpoints,
    factory_boy,
    marshmallow,
    options,
    pydantic,
    pytest,
    routes,
    sqlalchemy,
    triton,
)
from migrate.infer.frameworks.framework import Argument, Framework, Word
from migrate.infer.frameworks.slots import slots_of
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.index.symbols import Symbol
    from migrate.infer.program import Program
    from migrate.infer.values import Class, Function, Values

_LIBRARIES = (
    attrs, celery, commands, django, endpoints, factory_boy, marshmallow, options, pydantic, pytest,
    routes, sqlalchemy, triton,
)  # fmt: skip
_ALL: list[Framework] = [one.FRAMEWORK for one in _LIBRARIES]


METHOD_RESULTS = {method: result for f in _ALL for method, result in f.method_results.items()}


def call_method(model: Program, cls: Class) -> str:
    known = models.CALL_METHODS.items()
    return next((m for base, m in known if model.hierarchy.derives_from(cls, [base])), "__call__")


def attribute_target(model: Program, dotted: str, name: str) -> Resolution | None:
    answers = (f.attribute_target(model, dotted, name) for f in _ALL if f.attribute_target)
    return next((answer for answer in answers if answer is not None), None)


def argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    answers = (f.argument_target(model, given, name) for f in _ALL if f.argument_target)
    return next((answer for answer in answers if answer is not None), None)


def string_target(model: Program, word: Word) -> Resolution | None:
    is_whole = not (word.before or word.after)
    if is_whole and (modules := model.modules.resolve(word.file.path, word.name)):
        if any(slot.name in models.IMPORTING for slot in slots_of(model, word.file, word.expr)):
            return Resolution.of(*map(module_symbol, modules))
    answers = (f.string_target(model, word) for f in _ALL if f.string_target)
    return next((answer for answer in answers if answer and not answer.is_empty), None)


def is_title(model: Program, file: File, index: int) -> bool:
    return any(f.is_title(model, file, index) for f in _ALL if f.is_title)


def template_target(model: Program, path: str, before: str, name: str, after: str) -> Resolution:
    hooks = (f.template_target for f in _ALL if f.template_target)
    return Resolution.union(
        filter(None, (hook(model, path, before, name, after) for hook in hooks))
    )


def keyword_target(model: Program, file: File, call: int, name: str) -> Resolution | None:
    answers = (f.keyword_target(model, file, call, name) for f in _ALL if f.keyword_target)
    return next(filter(None, answers), None)


def key_target(model: Program, file: File, container: int, name: str) -> Resolution:
    answers = (f.key_target(model, file, container, name) for f in _ALL if f.key_target)
    return Resolution.union(filter(None, answers))


def definition_target(model: Program, file: File, symbol: Symbol) -> Resolution:
    answers = (f.definition_target(model, file, symbol) for f in _ALL if f.definition_target)
    return Resolution.union(filter(None, answers))


def parameter_values(model: Program, function: Function, name: str) -> Values | None:
    answers = (f.parameter_values(model, function, name) for f in _ALL if f.parameter_values)
    return next(filter(None, answers), None)

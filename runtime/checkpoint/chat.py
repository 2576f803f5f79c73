"""A model's chat template. It is a stranger's code, so it runs in Jinja's sandbox."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..errors import UnsupportedModelError

# The clock must not change a prompt. Llama 3's templates use this date when they have no clock.
_TODAY = datetime(2024, 7, 26)


class ChatTemplate:
    def __init__(self, settings: Mapping[str, Any], model_name: str) -> None:
        """`settings` are those of `tokenizer_config.json`."""
        self._model_name = model_name
        self._source = settings.get("chat_template")
        if isinstance(self._source, list):
            named = (each for each in self._source if isinstance(each, dict))
            default = (each.get("template") for each in named if each.get("name") == "default")
            self._source = next(default, None)
        if not isinstance(self._source, str):
            raise UnsupportedModelError(
                f"{model_name} has no chat template in chat_template.jinja or tokenizer_config.json"
            )
        self._special_tokens = {
            key: value.get("content") if isinstance(value, dict) else value
            for key, value in settings.items()
            if key.endswith("_token") and isinstance(value, str | dict)
        }

    def render(self, messages: Sequence[Mapping[str, str]]) -> str:
        """The conversation, up to the assistant's next words, with all of its special tokens."""
        try:
            template = _environment().from_string(str(self._source))
            return template.render(
                self._special_tokens,
                messages=messages,
                add_generation_prompt=True,
                tools=None,
                documents=None,
            )
        except Exception as error:  # a template can raise whatever Python can
            line = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
            raise UnsupportedModelError(
                f"{self._model_name}: the chat template failed{line}: {error}"
            ) from None


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's words for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _environment() -> ImmutableSandboxedEnvironment:
    """The dialect that transformers gives to templates."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.globals["raise_exception"] = _raise
    environment.globals["strftime_now"] = lambda pattern: _TODAY.strftime(pattern)
    return environment


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)

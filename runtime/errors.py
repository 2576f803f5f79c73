"""What the runtime raises when it is asked for something that it cannot do."""


class EngineError(Exception):
    """A problem that the caller can mend; the message says how."""


class UnsupportedModelError(EngineError):
    """The model is missing, damaged, or of a kind that the runtime does not run."""


class ConfigError(EngineError):
    """A size or an option is out of range."""


class PromptTooLongError(EngineError):
    """A request does not fit the context."""


class CacheFullError(EngineError):
    """A request does not fit the KV cache, even with nothing else in it."""


class TraceError(EngineError):
    """A trace file cannot be read or written."""


def require_positive(what: str, value: int | None) -> None:
    """Reject a size below 1. None stands for a default and passes."""
    if value is None:
        return
    if not isinstance(value, int):
        raise ConfigError(f"{what} must be a whole number, not {value!r}")
    if value < 1:
        raise ConfigError(f"{what} must be at least 1, not {value}")

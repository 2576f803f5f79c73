"""Speculative methods by name: the built-in ones, installed plugins, and any that are added."""

from importlib.metadata import entry_points

from ..errors import ConfigError
from .base import SpeculativeMethod
from .lookup import Ngram, Suffix
from .neural import Eagle, FrozenKvMtp, Mtp, Standalone

_PLUGIN_GROUP = "migrate.speculative_methods"


class MethodRegistry:
    def __init__(self) -> None:
        self._methods: dict[str, SpeculativeMethod] = {}
        for method in (Standalone(), Eagle(), Mtp(), FrozenKvMtp()):
            self.register(method.kind, method)
        self.register("suffix", Suffix())
        self.register("ngram", Ngram())

    def register(self, name: str, method: SpeculativeMethod) -> None:
        if name in self._methods:
            raise ConfigError(f"a speculative method named {name!r} is already registered")
        if not isinstance(method, SpeculativeMethod):
            raise ConfigError(f"the method {name!r} must be an instance of SpeculativeMethod")
        self._methods[name] = method

    def names(self) -> list[str]:
        """The registered methods. An installed plugin is only loaded when it is asked for."""
        return list(self._methods)

    def find(self, name: str) -> SpeculativeMethod:
        if name not in self._methods:
            plugins = entry_points(group=_PLUGIN_GROUP)
            if name not in plugins.names:
                known = ", ".join([*self._methods, *sorted(plugins.names - set(self._methods))])
                raise ConfigError(f"no speculative method is named {name!r}; choose from {known}")
            try:
                method = plugins[name].load()()
            except Exception as error:
                raise ConfigError(f"the plugin {name!r} failed to load: {error!r}") from error
            self.register(name, method)
        return self._methods[name]

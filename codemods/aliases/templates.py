"""The helpers that aliases share, as they are written into a package's module of helpers.

A file outside any package holds its own.

`$name` is something imported. Text between « and » is left out of a file without annotations.
A line that ends in `#? feature` is written only where that feature is needed, and one that ends
in `#? not feature` only where it is not. No line may wrap at 79 columns.
"""

from __future__ import annotations

from codemods.aliases.inputs import templates as inputs
from codemods.aliases.spec import AliasSpec

WARN = "_warn_renamed"
DESCRIPTOR = "_DeprecatedAlias"
ADOPT = "_adopt_overrides"
RENAME_STATE = "_rename_state"
RESTORE_STATE = "_restore_state"
KEYWORDS = "_deprecated_keywords"
RESUMABLE_KEYWORDS = "_deprecated_coroutine_keywords"
FIELDS = "_deprecated_fields"
REPLACE_FRAMES = "_replace_frames"
DECORATED = "_Decorated"
NAMES = "_alias_names"
WRITES = "_forward_writes"
MOVED = "_forward_moved"
TABLE = "_RENAMED"
SHARED_MODULE = "_deprecated_aliases"

SUBCLASS_HOOK_DOC = "Let a subclass override a member under its old name."
STUB_COMMENT = "# Deprecated alias"
MODULE_DOC = "Deprecated alias of "

# For each `$name`: its module, and whether it is imported from that module.
IMPORTS = {
    "Any": ("typing", True),
    "Callable": ("collections.abc", True),
    "MethodType": ("types", True),
    "ModuleSpec": ("importlib.machinery", True),
    "ModuleType": ("types", True),
    "TYPE_CHECKING": ("typing", True),
    "TypeVar": ("typing", True),
    "copy": ("copy", False),
    "functools": ("functools", False),
    "importlib": ("importlib", False),
    "os": ("os", False),
    "runpy": ("runpy", False),
    "sys": ("sys", False),
    "typing": ("typing", False),
    "warnings": ("warnings", False),
}

_RENAME_KEYWORDS = """\
for old, (new, remove_in) in renamed.items():
    if old in kwargs:
        if new in kwargs:
            raise TypeError(f"got both {old} and {new}")
        _warn_renamed(old, new, remove_in)
        kwargs[new] = kwargs.pop(old)"""


def stub_comment(spec: AliasSpec) -> str:
    """What marks an alias that is a plain assignment."""
    return STUB_COMMENT + f", to be removed in {spec.remove_in}" * bool(spec.remove_in)


def _indented(code: str, levels: int) -> str:
    return "\n".join("    " * levels + line for line in code.split("\n"))


# In the order in which they are written.
HELPERS = {
    WARN: """\
def _warn_renamed(old«: str», new«: str», remove_in«: str», up«: int»=0)« -> None»:
    when = f" and will be removed in {remove_in}" if remove_in else ""
    message = f"{old} is deprecated{when}; use {new} instead"
    $warnings.warn(message, DeprecationWarning, stacklevel=3 + up)""",
    DESCRIPTOR: '''\
class _DeprecatedAlias(property):
    """A member's old name: warns, then reads, sets or deletes the new one."""

    def __init__(self, old«: str», new«: str», remove_in«: str»="")« -> None»:
        self.old, self.new, self.remove_in = old, new, remove_in

    def __get__(self, instance«: $Any», owner«: $Any»=None)« -> $Any»:
        if instance is None and not hasattr(owner, self.new):
            return self
        _warn_renamed(self.old, self.new, self.remove_in)
        target = owner if instance is None else instance
        holders = [base for base in owner.__mro__ if self.old in vars(base)]  #? overrides
        depth = [vars(base)[self.old] for base in holders].index(self)  #? overrides
        if depth:  # An override came here through super(), so skip it.  #? overrides
            target = super(holders[depth - 1], target)  #? overrides
        return getattr(target, self.new)

    def __set__(self, instance«: $Any», value«: $Any»)« -> None»:
        _warn_renamed(self.old, self.new, self.remove_in)
        setattr(instance, self.new, value)

    def __delete__(self, instance«: $Any»)« -> None»:
        _warn_renamed(self.old, self.new, self.remove_in)
        delattr(instance, self.new)
  #? overrides
    def yields_to(self, scope«: $Any»)« -> bool»:  #? overrides
        """Whether a class's namespace has the old name, and not as an alias."""  #? overrides
        return getattr(scope.get(self.old, self), "new", "") != self.new  #? overrides''',
    ADOPT: '''\
def _adopt_overrides(cls«: type»)« -> None»:
    """Move what a subclass defines under an old name to the new name."""
    up = 1  # The class statement lies beyond any metaclass and hooks.
    while $sys._getframe(up).f_code.co_name in ("__init_subclass__", "__new__"):
        up += 1
    scopes = [vars(base) for base in cls.__mro__]
    members = [member for scope in scopes for member in scope.values()]
    for alias in (m for m in members if type(m) is _DeprecatedAlias):
        old, new = alias.old, alias.new
        if old in cls.__annotations__:  #? fields
            cls.__annotations__[new] = cls.__annotations__.pop(old)  #? fields
        if old in getattr(cls, "__annotations__", ()):  #? some_fields
            cls.__annotations__[new] = cls.__annotations__.pop(old)  #? some_fields
        found = [s for s in scopes if new in s or alias.yields_to(s)]
        if found and new not in found[0]:
            _warn_renamed(old, new, alias.remove_in, up - 1)
            setattr(cls, new, found[0][old])
        elif old in vars(cls) or new not in vars(cls):
            continue
        setattr(cls, old, _DeprecatedAlias(old, new, alias.remove_in))''',
    RENAME_STATE: '''\
def _rename_state(state«: $Any», /, **renamed«: tuple[str, str]»)« -> $Any»:
    """Give the attributes in an old pickle their new names."""
    for old, (new, remove_in) in renamed.items():
        if isinstance(state, dict) and old in state:
            _warn_renamed(old, new, remove_in, 1)
            state = {new if k == old else k: v for k, v in state.items()}
    return state''',
    RESTORE_STATE: '''\
def _restore_state(instance«: $Any», parent«: $Any», state«: $Any»)« -> None»:
    """Do what pickle does for a class with no __setstate__ of its own."""
    if hasattr(parent, "__setstate__"):
        parent.__setstate__(state)
        return
    state, slots = state if isinstance(state, tuple) else (state, {})
    if state:
        vars(instance).update(state)
    for name, value in slots.items():
        setattr(instance, name, value)''',
    DECORATED: '«_Decorated = $TypeVar("_Decorated")»',
    KEYWORDS: f'''\
def _deprecated_keywords(
    **renamed«: tuple[str, str]»,
)« -> $Callable[[_Decorated], _Decorated]»:
    """Accept old keywords, each given as old=(new, version that drops it)."""

    def decorate(function«: $Any»)« -> $Any»:
        @$functools.wraps(function)
        def wrapper(*args«: $Any», **kwargs«: $Any»)« -> $Any»:
{_indented(_RENAME_KEYWORDS, 3)}
            return function(*args, **kwargs)

        return wrapper

    return decorate''',
    RESUMABLE_KEYWORDS: f'''\
def _deprecated_coroutine_keywords(
    **renamed«: tuple[str, str]»,
)« -> $Callable[[_Decorated], _Decorated]»:
    """Accept old keywords, each given as old=(new, version that drops it)."""

    # inspect sees through a partial: coroutines and generators stay such.
    class Wrapper($functools.partial):«  # type: ignore[type-arg, unused-ignore]»
        def __call__(self, /, *args«: $Any», **kwargs«: $Any»)« -> $Any»:
{_indented(_RENAME_KEYWORDS, 3)}
            return self.func(*args, **kwargs)

        def __get__(self, instance«: $Any», owner«: $Any»=None)« -> $Any»:
            return self if instance is None else $MethodType(self, instance)

        def __reduce__(self)« -> $Any»:
            return self.func.__qualname__

    def decorate(function«: $Any»)« -> $Any»:
        return $functools.update_wrapper(Wrapper(function), function)

    return decorate''',
    REPLACE_FRAMES: '''\
def _replace_frames()« -> int»:
    """Count the frames of replace() between a constructor and its caller."""
    up = 0
    while $sys._getframe(2 + up).f_globals.get("__name__") == "dataclasses":
        up += 1
    return up''',
    FIELDS: '''\
def _deprecated_fields(
    **renamed«: tuple[str, str]»,
)« -> $Callable[[_Decorated], _Decorated]»:
    """Accept old fields, each given as old=(new, version that drops it)."""

    def decorate(cls«: $Any»)« -> $Any»:
        construct = cls.__init__  #? not tuples
        method = "__new__" if issubclass(cls, tuple) else "__init__"  #? tuples
        construct = getattr(cls, method)  #? tuples

        @$functools.wraps(construct)
        def wrapper(*args«: $Any», **kwargs«: $Any»)« -> $Any»:
            for old, (new, remove_in) in renamed.items():
                if old in kwargs:  # It wins: replace() passes the new one too.
                    _warn_renamed(old, new, remove_in, _replace_frames())
                    kwargs[new] = kwargs.pop(old)
            return construct(*args, **kwargs)

        cls.__init__ = wrapper  #? not tuples
        setattr(cls, method, wrapper)  #? tuples
        return cls

    return decorate''',
    NAMES: '''\
def _alias_names(scope«: $Any», renamed«: $Any», starred«: bool»=False)« -> None»:
    """Serve a module's old names. `starred`: the project star-imports it."""
    other = scope.get("__getattr__")
    moved = [old for old, (new, _) in renamed.items() if "." in new]
    for old in renamed.keys() - moved:  # A star import may have bound it.
        scope.pop(old, None)

    def module_getattr(name«: str»)« -> $Any»:
        if name == "__all__":  # Star imports get the old names too.
            olds = [k for k, (new, _) in renamed.items() if new in scope]
            names = (*scope, *olds, *(() if starred else moved))
            return [k for k in names if not k.startswith("_")]
        new, remove_in = renamed.get(name, ("", ""))
        if new not in scope and other:
            return other(name)
        if new not in scope:
            module = scope["__name__"]
            message = f"module {module!r} has no attribute {name!r}"
            raise AttributeError(message)
        # A star import asks for every name, and importlib asks a second time.
        caller = $sys._getframe(1).f_code
        is_meant = name in caller.co_names or not starred
        if is_meant and caller.co_name != "_handle_fromlist":
            _warn_renamed(name, new, remove_in)
        return scope[new]

    scope["__getattr__"] = module_getattr''',
    WRITES: '''\
def _forward_writes(scope«: $Any», renamed«: $Any»)« -> None»:
    """Set and delete a module's new name when given an old one."""

    def current(name«: str»)« -> $Any»:
        if name not in renamed or "." in renamed[name][0]:
            return name
        new, remove_in = renamed[name]
        _warn_renamed(name, new, remove_in, 1)
        return new

    class Module($ModuleType):
        def __setattr__(self, name«: str», value«: $Any»)« -> None»:
            super().__setattr__(current(name), value)

        def __delattr__(self, name«: str»)« -> None»:
            super().__delattr__(current(name))

        def __reduce__(self)« -> $Any»:
            return $importlib.import_module, (self.__name__,)

    module = $sys.modules.get(scope["__name__"])
    if module is not None and vars(module) is scope:
        module.__class__ = Module''',
    MOVED: '''\
def _forward_moved(scope«: $Any», renamed«: $Any»)« -> None»:
    """Serve the names that a module has lost, even if it imports them back."""

    def forward(old«: str», new«: str», remove_in«: str»)« -> property»:
        home, _, name = new.rpartition(".")
        place = scope["__name__"] + "." + old

        def read(_«: $Any»)« -> $Any»:
            caller = $sys._getframe(1).f_code
            is_meant = old in caller.co_names or old not in scope
            if is_meant and caller.co_name != "_handle_fromlist":
                _warn_renamed(place, new, remove_in)
            return getattr($importlib.import_module(home), name)

        def write(_«: $Any», value«: $Any»)« -> None»:
            if old in scope:
                scope[old] = value
            else:
                _warn_renamed(place, new, remove_in)
            setattr($importlib.import_module(home), name, value)

        def delete(_«: $Any»)« -> None»:
            _warn_renamed(place, new, remove_in)
            delattr($importlib.import_module(home), name)

        return property(read, write, delete)

    def by_name(module«: $Any»)« -> $Any»:
        return $importlib.import_module, (module.__name__,)

    module«: $Any» = $sys.modules.get(scope["__name__"])
    moved = {k: forward(k, *v) for k, v in renamed.items() if "." in v[0]}
    if module is not None and vars(module) is scope:
        members = {**moved, "__reduce__": by_name}
        module.__class__ = type("Module", (type(module),), members)''',
    **inputs.HELPERS,
}

# What follows the table of old names in a module that holds its own helpers.
MODULE_HOOKS = """\
_other_getattr = __getattr__  #? chained
for _old in _RENAMED:  # A star import above has bound it.  #? unbind
    globals().pop(_old, None)  #? unbind

def __getattr__(name):
    if name == "__all__":  # Star imports get the old names too.  #? no_all
        old = [k for k, (new, _) in _RENAMED.items() if new in globals()]  #? no_all
        return [k for k in (*globals(), *old) if not k.startswith("_")]  #? no_all
    new, remove_in = _RENAMED.get(name, ("", ""))
    if new not in globals():
        return _other_getattr(name)  #? chained
        message = f"module {__name__!r} has no attribute {name!r}"  #? not chained
        raise AttributeError(message)  #? not chained
    _warn_renamed(name, new, remove_in)  #? unguarded
    # `from package import name` asks twice: once from importlib.  #? package
    if $sys._getframe(1).f_code.co_name != "_handle_fromlist":  #? package
        _warn_renamed(name, new, remove_in)  #? package
    # A star import asks for every name: warn only code that uses this one.  #? star
    if name in $sys._getframe(1).f_code.co_names:  #? star
        _warn_renamed(name, new, remove_in)  #? star
    return globals()[new]"""

SETTABLE_MODULE = '''\
class _ForwardingModule($ModuleType):
    """Sets and deletes the new name when given an old one."""

    def __setattr__(self, name, value):
        super().__setattr__(self._current(name), value)

    def __delattr__(self, name):
        super().__delattr__(self._current(name))

    def __reduce__(self):
        return $importlib.import_module, (__name__,)

    def _current(self, name):
        if name not in _RENAMED:
            return name
        _warn_renamed(name, *_RENAMED[name], 1)
        return _RENAMED[name][0]

if getattr($sys.modules.get(__name__), "__dict__", None) is globals():
    $sys.modules[__name__].__class__ = _ForwardingModule'''

SUBMODULE_FINDER = '''\
class _Submodules:
    """Imports each old submodule as the very same module as the new one."""

    def find_spec(self, name«: str», path«: $Any», target«: $Any»=None)« -> $Any»:
        loader«: $Any» = self
        is_old = name.startswith(f"{__name__}.")
        return $ModuleSpec(name, loader) if is_old else None

    def create_module(self, spec«: $Any»)« -> None»:
        return None

    def exec_module(self, module«: $Any»)« -> None»:
        new = _NEW + module.__name__[len(__name__) :]
        $sys.modules[module.__name__] = $importlib.import_module(new)


$sys.meta_path.insert(0, _Submodules())'''

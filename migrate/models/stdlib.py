"""The standard library."""

import re
import sys

from migrate.models.library import LibraryModel

KEYED_METHODS = frozenset({"get", "pop", "setdefault"})
# Private classes whose objects are given to users, with members that no public class has.
HANDED_OUT = re.compile(
    r"""argparse\._(?:SubParsersAction|ArgumentGroup) | os\._(?:Environ|wrap_close)
    | tempfile\._TemporaryFileWrapper | threading\._RLock | unittest\.\w+\._Assert\w+Context
    | unittest\.mock\._(?:patch|patch_dict|Call|CallList)""",
    re.VERBOSE,
)
# Classes with public names whose objects never leave their library.
INTERNAL_CLASSES = re.compile(
    r"""(?:re\._parser | sre_parse | email\._parseaddr | json\.scanner)\.\w+
    | tomllib\._parser\.(?:Flags|NestedDict|Output)
    | asyncio\.windows_events\.(?:IocpProactor|PipeServer)""",
    re.VERBOSE,
)
# These give builtin values, or the caller's own objects, and never an object of their library.
PLAIN_RESULTS = re.compile(
    r"""ast\.literal_eval | importlib\.(?:import_module|reload|metadata\.version)
    | (?:json|pickle|tomllib)\.(?:dumps?|loads?) | copy\.(?:deep)?copy | pprint\.p(?:p|print|format)
    | textwrap\.[a-z]+ | shlex\.(?:split|join|quote) | html\.(?:un)?escape | warnings\.warn
    | inspect\.(?:is[a-z]+|getdoc|cleandoc|getsource|getmro|getmembers) | random\.[a-z]+
    | string\.[a-z_]+ | functools\.(?:wraps|reduce|total_ordering) | platform\.(?!uname)[a-z_]+
    | traceback\.(?:format|print)_[a-z]+ | urllib\.parse\.(?:(?:un)?quote\w*|url(?:encode|join))""",
    re.VERBOSE,
)
# Of the dotted names of calls, those that give data from outside the code.
DATA_LOADERS = re.compile(
    r"(?:json|yaml|toml|tomllib|tomli|msgpack|pickle|csv)\b.*(?:load|Reader)|\.json\(\)"
)
# These are given a callable, and a dict of keywords for it.
TAKING_KEYWORDS = frozenset(
    {"Thread", "Timer", "Process", "apply", "apply_async", "enter", "enterabs", "path", "re_path"}
)

_ENUM = """name value _name_ _value_ _missing_ _ignore_ _order_ _generate_next_value_
    _member_map_ _member_names_ _value2member_map_ __members__"""
_TUPLE = "count index _asdict _replace _make _fields _field_defaults"
_DICT = " ".join(dir(dict))

MODEL = LibraryModel(
    transparent_decorators="""
        builtins.staticmethod builtins.classmethod builtins.property
        abc.abstractmethod abc.abstractproperty
        functools.cache functools.lru_cache functools.cached_property functools.wraps
        contextlib.contextmanager contextlib.asynccontextmanager
        typing.overload typing.override typing.final typing.no_type_check
        typing_extensions.overload typing_extensions.override typing_extensions.final
        typing_extensions.deprecated warnings.deprecated""",
    field_decorators="dataclasses.dataclass",
    field_bases="""typing.NamedTuple typing.TypedDict typing_extensions.NamedTuple
        typing_extensions.TypedDict collections.namedtuple dataclasses.make_dataclass""",
    copying_calls="copy.copy copy.deepcopy weakref.proxy",
    replacing_calls="""dataclasses.replace copy.replace unittest.mock.patch.multiple
        mock.patch.multiple""",
    dumping_calls="builtins.vars dataclasses.asdict",
    field_listers="dataclasses.fields",
    self_methods="_replace _make __replace__",
    dumping_methods="_asdict",
    record_classes="""types.SimpleNamespace unittest.mock.Mock unittest.mock.MagicMock
        unittest.mock.AsyncMock unittest.mock.NonCallableMock mock.Mock mock.MagicMock
        argparse.Namespace""",
    call_assertions="""assert_called_with assert_called_once_with assert_any_call
        assert_awaited_with assert_awaited_once_with""",
    duck_methods="keys send throw readinto utcoffset dst tzname",
    relaying_calls={
        **dict.fromkeys(("submit", "to_thread", "addCleanup", "addClassCleanup"), 0),
        **dict.fromkeys(("assertRaises", "assertWarns", "raises", "warns"), 1),
        **dict.fromkeys(("assertRaisesRegex", "assertWarnsRegex"), 2),
    },
    reads={
        **dict.fromkeys((*sys.stdlib_module_names, "typing_extensions", "mock", "six"), ""),
        "xmlrpc": "function methods",
    },
    known_members={
        **dict.fromkeys(("enum.Enum", "enum.Flag"), _ENUM),
        **dict.fromkeys(("enum.IntEnum", "enum.IntFlag"), f"{_ENUM} {' '.join(dir(int))}"),
        "enum.StrEnum": f"{_ENUM} {' '.join(dir(str))}",
        **dict.fromkeys(("typing.NamedTuple", "typing_extensions.NamedTuple"), _TUPLE),
        "collections.namedtuple": _TUPLE,
        **dict.fromkeys(("typing.TypedDict", "typing_extensions.TypedDict", "typing.Dict"), _DICT),
        "typing.List": " ".join(dir(list)),
        "dataclasses.make_dataclass": "",
    },
)

# From 3.13 on, these are entries of `sys.modules` for the module that has their source.
SOURCE_MODULES = {"collections.abc": "_collections_abc", "decimal": "_pydecimal"}

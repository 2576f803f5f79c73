"""How values pass through Python's own functions and methods. What is not listed is an escape.

A summary is a list of flows, `source -> destination`, divided by `;`. A callable with a summary
keeps and hands on nothing but what its flows say. Each end is a place, then the way into it:

| place            | meaning                                                       |
|------------------|---------------------------------------------------------------|
| `0`, `1`, `name` | an argument, by position or keyword                           |
| `*`, `**`        | any positional argument; any keyword                          |
| `self`           | the receiver                                                  |
| `result`         | what the call returns                                         |
| `0()`, `key()`   | the parameters of the callable that is given as that argument |
| `text`           | the result, as a part of a longer string                      |
| `escape`         | somewhere out of sight                                        |
| `raised`         | whatever catches the exception, if it is a string             |

The way in is made of `.item`, `.key`, `.value`, `.element` (what iterating gives), `.0` (of a
tuple), `.return` (what calling gives) and `.value[0]` (under the key that argument 0 is).
"""

import builtins
import math
from typing import NamedTuple


class End(NamedTuple):
    place: str
    levels: tuple[str, ...]


Summary = tuple[tuple[End, End], ...]

RAISED = "builtins.BaseException"  # what a string in an exception escapes to

_ELEMENTS = "0.element -> result.item"
_ENTRIES = "*.key -> {0}.key; *.value -> {0}.value; *.item.0 -> {0}.key; *.item.1 -> {0}.value"
_ORDERED = "0.element -> key()"
_EXCEPTIONS = " ".join(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
)

# By module, then by the names in it.
_FUNCTIONS = {
    "builtins": {
        "list tuple set frozenset reversed iter aiter": _ELEMENTS,
        "sorted": f"{_ELEMENTS}; {_ORDERED}",
        "min max": f"0.element -> result; * -> result; default -> result; {_ORDERED}",
        "next anext": "0.element -> result; 1 -> result",
        "sum": "0.item.item -> result.item; 1 -> result",
        "enumerate": "0.element -> result.item.1",
        "zip": "; ".join(f"{n}.element -> result.item.{n}" for n in range(8)),
        "map": "0.return -> result.item; 1.element -> 0(); 2.element -> 0()",
        "filter": "1.element -> result.item; 1.element -> 0()",
        "dict": f"{_ENTRIES.format('result')}; ** -> result.value",
        "dict.fromkeys": "0.element -> result.key; 1 -> result.value",
        "staticmethod classmethod": "0 -> result",
        "property": "*.return -> result; fget.return -> result",
        "str repr ascii format bytes": "0 -> text",
        "getattr": "2 -> result",
        "setattr object.__setattr__": "2 -> escape",
        """hasattr delattr object.__getattribute__ object.__delattr__ object.__new__ dir vars type
        super isinstance issubclass callable len id hash bool int float complex round abs ord any
        all range print input open __import__""": "",
        _EXCEPTIONS: "* -> raised",
    },
    "collections": {
        "deque": _ELEMENTS,
        "OrderedDict ChainMap": f"{_ENTRIES.format('result')}; ** -> result.value",
        "OrderedDict.fromkeys": "0.element -> result.key; 1 -> result.value",
        "defaultdict": f"{_ENTRIES.format('result')}; 0.return -> result.value",
        "Counter": "0.element -> result.key",
    },
    "copy": {"copy deepcopy": "0 -> result"},
    "dataclasses": {
        "field": "default -> result; default_factory.return -> result; metadata -> escape",
        "replace": "0 -> result; ** -> escape",
        "asdict astuple fields is_dataclass": "",
    },
    "functools": {"wraps": "", "update_wrapper cache lru_cache": "0 -> result"},
    "importlib": {"import_module util.find_spec reload": ""},
    "inspect": {
        """isclass isfunction ismethod ismodule isroutine isabstract isgenerator isawaitable
        iscoroutine isgeneratorfunction iscoroutinefunction getdoc getfile getsource getmodule
        signature getfullargspec getmembers getmembers_static getattr_static""": "",
        "getmro": "0 -> result.item",
    },
    "itertools": {
        "chain": "*.element -> result.item",
        "chain.from_iterable": "0.element.element -> result.item",
        "cycle islice compress": _ELEMENTS,
        "repeat": "0 -> result.item",
        "zip_longest product": "; ".join(f"{n}.element -> result.item.{n}" for n in range(8)),
        "takewhile dropwhile filterfalse": "1.element -> result.item; 1.element -> 0()",
    },
    "logging": {"getLogger debug info warning error exception critical log": ""},
    "math": {" ".join(dir(math)): ""},
    "operator": {"attrgetter itemgetter eq ne contains": ""},
    "os": {"getenv environ.get environ.pop": "1 -> result", "path.join": "* -> text"},
    "pprint": {"pprint": "", "pformat": "0 -> text"},
    "pytest": {
        "param": "* -> result.item; * -> result",
        "raises warns": "1 -> escape; 2 -> escape",
        "approx skip fail xfail importorskip": "",
    },
    "random": {"choice": "0.element -> result", "sample choices": _ELEMENTS, "shuffle": ""},
    "re": {
        "escape": "",
        # The names of a pattern's groups come back as the keys of `groupdict()`.
        "compile match fullmatch search finditer": "0 -> escape; 1 -> escape",
        "split findall": "1 -> escape",
        "sub": "1 -> escape; 2 -> escape",
    },
    "sys": {"intern": "0 -> result", "exit stdout.write stderr.write": ""},
    "textwrap": {"dedent indent": "0 -> result"},
    "types": {"MappingProxyType": "0 -> result"},
    "typing": {"cast": "1 -> result", "TypeVar NewType get_origin": ""},
    "typing_extensions": {"cast": "1 -> result", "TypeVar": ""},
    "warnings": {"warn filterwarnings simplefilter": ""},
}

# Of strings, containers, queues, loggers and test cases.
_METHODS = {
    "append appendleft add put put_nowait": "0 -> self.item",
    "insert": "1 -> self.item",
    "extend extendleft": "0.element -> self.item",
    "update": f"{_ENTRIES.format('self')}; ** -> self.value; *.item -> self.item",
    "union difference intersection symmetric_difference": (
        "self.element -> result.item; *.element -> result.item"
    ),
    "copy": "self -> result",
    "get pop": "self.value[0] -> result; self.item -> result; 1 -> result; default -> result",
    "setdefault": "self.value[0] -> result; 1 -> result; 0 -> self.key; 1 -> self.value[0]",
    "popleft get_nowait __next__": "self.item -> result",
    "popitem": "self.key -> result.0; self.value -> result.1",
    "keys": "self.key -> result.item",
    "values": "self.value -> result.item",
    "items most_common": "self.key -> result.item.0; self.value -> result.item.1",
    "sort": "self.item -> key()",
    "join": "self -> text; 0.element -> text",
    "format format_map": "self -> text; * -> text; ** -> text",
    "replace": "1 -> text",
    """index rindex find rfind count remove discard clear reverse rotate move_to_end empty qsize
    issubset issuperset isdisjoint difference_update intersection_update startswith endswith strip
    lstrip rstrip removeprefix removesuffix split rsplit splitlines partition rpartition encode
    decode isupper islower istitle isdigit isalpha isalnum isspace isidentifier isascii
    debug info warning warn error exception critical
    assertEqual assertNotEqual assertTrue assertFalse assertIs assertIsNot assertIsNone
    assertIsNotNone assertIn assertNotIn assertIsInstance assertNotIsInstance assertListEqual
    assertDictEqual assertSetEqual assertTupleEqual assertCountEqual assertSequenceEqual
    assertMultiLineEqual assertRegex assertNotRegex assertGreater assertLess subTest skipTest
    assert_called_with assert_called_once_with assert_any_call""": "",
}

# Methods of a string whose result can be worked out from literal arguments.
STRING_METHODS = frozenset(
    {"lower", "upper", "casefold", "title", "capitalize", "swapcase", "replace", "expandtabs"}
    | {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "ljust", "rjust", "center"}
    | {"split", "rsplit", "splitlines", "partition", "rpartition", "encode", "decode"}
)
# Methods that hold their receiver against an argument, or one argument against another.
COMPARING_METHODS = frozenset(
    {"get", "pop", "setdefault", "index", "count", "remove", "discard", "format", "format_map"}
    | {"difference", "intersection", "issubset", "issuperset", "isdisjoint", "difference_update"}
    | {"assertEqual", "assertIn", "assertNotIn", "assertListEqual", "assertDictEqual"}
    | {"assertSetEqual", "assertCountEqual"}
)


def _parsed(flows: str) -> Summary:
    def end(text: str) -> End:
        place, *levels = text.strip().split(".")
        return End(place, tuple(levels))

    pairs = (flow.split("->") for flow in flows.split(";") if flow)
    return tuple((end(source), end(destination)) for source, destination in pairs)


def _by_name(table: dict[str, str], prefix: str = "") -> dict[str, Summary]:
    parsed = {names: _parsed(flows) for names, flows in table.items()}
    return {prefix + name: flows for names, flows in parsed.items() for name in names.split()}


METHODS = _by_name(_METHODS)
FUNCTIONS = {
    dotted: summary
    for module, table in _FUNCTIONS.items()
    for dotted, summary in _by_name(table, f"{module}.").items()
}

"""The catalogue of places where a name crosses between code and data.

A sink makes a name of a value, as `getattr` does. A source makes a value of a name, as `dir` does.
"""

from typing import Final, Literal, NamedTuple

Kind = Literal[
    # Sinks
    "get",  # an attribute; also to delete it
    "set",
    "test",  # whether there is such an attribute
    "import",  # a module by its dotted name, perhaps with attributes after it
    "load",  # a module by the path of its file
    "evaluate",  # source code
    "define",  # a class, from its bases and a table of members
    "declare",  # a class, from a list of the names of its fields
    "outside",  # the name of something beyond the program: a file, a variable of the environment
    # Sources
    "table",  # a dict whose keys are the names of the owner's own attributes
    "list",  # the names of all the owner's members
    "pairs",  # the same, each with its value
    "fields",  # objects whose `name` is a field's
    "values",  # a tuple of the values of the owner's fields
    "signature",  # an object that knows a function's parameters
    "title",  # the name of a function or class
    "modules",  # the names of the modules in a folder
    "files",  # the names of the files in a folder
]
ATTRIBUTE_SINKS: Final[tuple[Kind, ...]] = ("get", "set", "test")
LISTERS: Final[tuple[Kind, ...]] = ("table", "list", "pairs", "fields")
RECEIVER: Final = -1


class Entry(NamedTuple):
    """Arguments are given by position. Without an owner, a source looks at the caller's scope."""

    kind: Kind
    owner: int | None = None
    name: int | None = None
    keyword: str = ""  # by which the name may be given instead
    is_recursive: bool = False  # it makes tables of the records in the owner's fields too


def _each(names: str, entry: Entry) -> dict[str, Entry]:
    return dict.fromkeys(names.split(), entry)


# By the dotted name that the callee resolves to.
CALLS: Final = {
    **_each(
        """builtins.getattr builtins.delattr inspect.getattr_static
        builtins.object.__getattribute__ builtins.object.__delattr__
        builtins.type.__getattribute__""",
        Entry("get", 0, 1),
    ),
    **_each(
        "builtins.setattr builtins.object.__setattr__ builtins.type.__setattr__",
        Entry("set", 0, 1),
    ),
    **_each("unittest.mock.patch.object mock.patch.object", Entry("get", 0, 1, "attribute")),
    "builtins.hasattr": Entry("test", 0, 1),
    **_each("operator.attrgetter operator.methodcaller", Entry("get", None, 0)),
    **_each(
        """importlib.import_module importlib.__import__ builtins.__import__ pytest.importorskip
        importlib.util.find_spec pkgutil.resolve_name pkgutil.get_loader pydoc.locate
        runpy.run_module""",
        Entry("import", None, 0, "name"),
    ),
    "runpy.run_path": Entry("load", None, 0),
    **_each(
        "importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader",
        Entry("load", None, 1),
    ),
    **_each(
        """builtins.eval builtins.exec builtins.compile timeit.timeit timeit.repeat timeit.Timer
        cProfile.run cProfile.runctx profile.run profile.runctx pdb.run pdb.runeval
        code.compile_command codeop.compile_command""",
        Entry("evaluate", None, 0, "stmt"),
    ),
    "builtins.type": Entry("define", 1, 2),
    **_each(
        """collections.namedtuple typing.NamedTuple typing.TypedDict dataclasses.make_dataclass
        enum.Enum enum.IntEnum enum.StrEnum enum.Flag""",
        Entry("declare", None, 1),
    ),
    **_each(
        """os.getenv os.putenv os.environ.get os.environ.pop os.environ.setdefault builtins.open
        pathlib.Path""",
        Entry("outside", None, 0),
    ),
    **_each(
        """builtins.vars builtins.globals builtins.locals attr.fields_dict attrs.fields_dict
        msgspec.structs.asdict typing.get_type_hints inspect.get_annotations""",
        Entry("table", 0),
    ),
    **_each(
        "dataclasses.asdict attr.asdict attrs.asdict msgspec.to_builtins",
        Entry("table", 0, is_recursive=True),
    ),
    **_each("dataclasses.astuple attr.astuple attrs.astuple", Entry("values", 0)),
    "builtins.dir": Entry("list", 0),
    **_each(
        "inspect.getmembers inspect.getmembers_static inspect.classify_class_attrs",
        Entry("pairs", 0),
    ),
    **_each(
        "dataclasses.fields attr.fields attrs.fields msgspec.structs.fields", Entry("fields", 0)
    ),
    **_each(
        """inspect.signature inspect.getfullargspec inspect.getargspec inspect.getcallargs
        inspect.Signature.from_callable""",
        Entry("signature", 0),
    ),
    **_each("pkgutil.iter_modules pkgutil.walk_packages", Entry("modules")),
    **_each("os.listdir os.scandir os.walk glob.glob glob.iglob", Entry("files")),
}

# By the method's name, on an object that is not the project's own.
METHODS: Final = {
    **_each(
        "__getattribute__ __getattr__ __delattr__ get_submodule get_parameter get_buffer",
        Entry("get", RECEIVER, 0),
    ),
    **_each(
        "__setattr__ register_buffer register_parameter register_module add_module",
        Entry("set", RECEIVER, 0),
    ),
    "setattr": Entry("set", 0, 1, "name"),  # pytest's `monkeypatch`
    **_each("delattr spy", Entry("get", 0, 1, "name")),
    "object": Entry("get", 0, 1, "attribute"),  # `mocker.patch.object`
    **_each("getint getfloat getboolean has_option", Entry("outside", None, 1)),
    **_each("execute executemany executescript", Entry("outside", None, 0)),  # a table, a column
    "_asdict": Entry("table", RECEIVER),
    "model_dump": Entry("table", RECEIVER, is_recursive=True),
    "__dir__": Entry("list", RECEIVER),
    **_each("glob rglob iterdir find_modules", Entry("files")),
}

# Attributes that are sources.
ATTRIBUTES: Final = {
    **_each(
        """__dict__ __annotations__ __dataclass_fields__ __members__ __globals__ model_fields
        __fields__ _field_defaults f_globals f_locals""",
        Entry("table", RECEIVER),
    ),
    **_each("_fields __slots__ __match_args__", Entry("list", RECEIVER)),
    **_each("__code__ __kwdefaults__ __signature__", Entry("signature", RECEIVER)),
    **_each("__name__ __qualname__ co_name co_qualname", Entry("title", RECEIVER)),
}

# Attributes of what those sources give, with how each holds the name.
NAME_HOLDERS: Final[dict[str, tuple[Literal["item", "key", "value"], ...]]] = {
    "name": (),
    **dict.fromkeys(("parameters", "arguments"), ("key", "value")),
    **dict.fromkeys(("args", "kwonlyargs", "co_varnames"), ("item",)),
}

# Python calls these with the name of an attribute, as the parameter after `self`.
HOOKS: Final = ("__getattr__", "__getattribute__", "__setattr__", "__delattr__")

"""What libraries mean for the question whether code can run. What is not listed is a doubt."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass

from migrate import models


@dataclass(frozen=True)
class LivenessModel:
    """One library's. Each text is dotted names divided by white space; `a.*` is all below `a`."""

    harmless_decorators: str = ""  # do not keep what they wrap
    member_decorators: str = ""  # have a method called, but only through its class
    serving_decorators: str = ""  # make a route, a command, a task or a validator of it
    pure_calls: str = ""  # change nothing
    quiet_modules: str = ""  # are imported for their names, never for an effect
    plain_bases: str = ""  # keep no list of their subclasses
    non_reflective: str = ""  # use no more of an object than the usual protocols
    reflective: str = ""  # of those, the ones that may use any member by its name
    protocol_members: str = ""  # what it calls on an object of any class
    read_files: str = ""  # regular expressions for the paths of modules that it reads names from
    read_names: str = ""  # those that it is sure to read from such a module


_STDLIB = " ".join(f"{name}.*" for name in (*sys.stdlib_module_names, "typing_extensions"))
_STANDARD = LivenessModel(
    harmless_decorators="""
        dataclasses.dataclass functools.total_ordering functools.singledispatch
        functools.singledispatchmethod enum.unique enum.verify types.coroutine
        typing.runtime_checkable typing.dataclass_transform typing.type_check_only
        typing_extensions.runtime_checkable typing_extensions.dataclass_transform
        abc.abstractclassmethod abc.abstractstaticmethod""",
    member_decorators="unittest.skip unittest.skipIf unittest.skipUnless unittest.expectedFailure"
    " unittest.mock.* mock.*",
    pure_calls=" ".join(
        f"builtins.{name}"
        for name in """abs all any bin bool bytearray bytes callable chr classmethod complex dict
        divmod enumerate float format frozenset getattr hasattr hash hex id int isinstance
        issubclass len list max min object oct ord pow property range repr reversed round set
        slice sorted staticmethod str sum super tuple type zip str.* bytes.* int.* float.*
        dict.fromkeys""".split()  # noqa: SIM905
    )
    + """
        typing.* typing_extensions.* math.* string.* textwrap.* operator.itemgetter
        operator.attrgetter operator.methodcaller re.* collections.* datetime.* fractions.Fraction
        decimal.Decimal enum.* itertools.* functools.partial functools.partialmethod
        functools.wraps functools.lru_cache functools.cache functools.cached_property
        dataclasses.field dataclasses.dataclass dataclasses.fields copy.copy copy.deepcopy
        logging.getLogger os.getenv os.environ.get os.path.* os.getcwd os.cpu_count os.getpid
        pathlib.Path pathlib.PurePath pathlib.PurePosixPath pathlib.Path.home pathlib.Path.cwd
        platform.* struct.Struct struct.calcsize threading.Lock threading.RLock threading.local
        threading.Event asyncio.Lock contextvars.ContextVar weakref.WeakKeyDictionary
        weakref.WeakValueDictionary weakref.WeakSet types.MappingProxyType types.SimpleNamespace
        inspect.signature inspect.iscoroutinefunction inspect.isfunction inspect.isclass
        asyncio.iscoroutinefunction importlib.util.find_spec json.loads json.dumps
        packaging.version.* sys.platform.* sys.version.* time.time time.monotonic
        time.perf_counter ctypes.POINTER ctypes.CFUNCTYPE ctypes.sizeof""",
    quiet_modules=f"{_STDLIB} packaging.*",
    plain_bases=_STDLIB,
    non_reflective=_STDLIB,
    reflective="""xmlrpc.* inspect.getmembers inspect.getmembers_static doctest.*
        multiprocessing.managers.* urllib.request.* unittest.main unittest.TestLoader.*
        unittest.defaultTestLoader.* builtins.eval builtins.exec code.* xml.* pydoc.*""",
    protocol_members="""
        read read1 readline readlines readinto readable write writelines writable flush close
        closed seek seekable tell truncate peek fileno isatty encoding errors buffer name mode
        keys items values get send throw asend athrow aclose acquire release locked put get_nowait
        put_nowait task_done filter format handle emit level step finalize inverse value
        find_spec find_module find_distributions load_module create_module exec_module
        find_loader module_repr iter_modules get_resource_reader get_filename invalidate_caches
        get_code get_source get_data is_package persistent_id persistent_load
        utcoffset dst tzname fromutc encode decode default raw_decode iterencode sendall recv
        makefile settimeout connection_made connection_lost data_received datagram_received
        eof_received error_received pause_writing resume_writing add_done_callback result cancel
        submit shutdown update digest hexdigest copy from_param reducer_override find_class""",
    read_files=r"(site|user)customize\.py",
)
_TORCH_HOOKS = """state_dict load_state_dict pin_memory forward backward setup_context jvp vmap
    symbolic reset_parameters set_epoch"""
_ALL = (
    _STANDARD,
    LivenessModel(  # pytest
        member_decorators="pytest.fixture pytest.mark.* pytest_asyncio.fixture parameterized.*",
        pure_calls="pytest.mark.* pytest.param pytest.fixture",
        quiet_modules="pytest.*",
        non_reflective="pytest.*",
    ),
    LivenessModel(  # torch, and what stands beside it
        harmless_decorators="""torch.jit.script torch.jit.ignore torch.jit.unused torch.autocast
            torch.compiler.disable torch.compiler.assume_constant_result torch._dynamo.disable
            torch.amp.* torch.cuda.amp.* numba.jit numba.njit""",
        member_decorators="torch.jit.export",
        pure_calls="""torch.device torch.finfo torch.iinfo torch.tensor torch.zeros torch.ones
            torch.empty torch.arange torch.Size torch.no_grad torch.cuda.is_available
            torch.xpu.is_available numpy.array numpy.zeros numpy.ones numpy.arange numpy.dtype""",
        quiet_modules="torch.* numpy.* einops.* tqdm.* transformers.* safetensors.* scipy.* PIL.*",
        plain_bases="torch.nn.* torch.autograd.* torch.utils.data.* torch.optim.* torch.Tensor",
        non_reflective="torch.* numpy.* einops.*",
        protocol_members=_TORCH_HOOKS,
        read_files=r"hubconf\.py",
    ),
    LivenessModel(  # Triton
        pure_calls="triton.Config triton.cdiv triton.next_power_of_2 triton.language.constexpr",
        quiet_modules="triton.*",
        non_reflective="triton.*",
    ),
    LivenessModel(  # pydantic, attrs and msgspec
        harmless_decorators="pydantic.validate_call",
        member_decorators="""pydantic.validator pydantic.root_validator pydantic.field_validator
            pydantic.model_validator pydantic.field_serializer pydantic.model_serializer
            pydantic.computed_field""",
        serving_decorators="""pydantic.validator pydantic.root_validator pydantic.field_validator
            pydantic.model_validator pydantic.field_serializer pydantic.model_serializer""",
        pure_calls="""pydantic.Field pydantic.ConfigDict pydantic.PrivateAttr attr.ib attr.field
            attrs.field msgspec.field""",
        quiet_modules="pydantic.* attr.* attrs.* msgspec.*",
        plain_bases="pydantic.BaseModel pydantic.RootModel msgspec.Struct",
    ),
    LivenessModel(  # Django, whose apps are found by the names of their files
        harmless_decorators="""django.utils.functional.cached_property
            django.contrib.auth.decorators.* django.views.decorators.*
            django.db.transaction.atomic""",
        serving_decorators="""django.dispatch.receiver django.template.Library.*
            django.contrib.admin.register""",
        pure_calls="django.utils.translation.gettext_lazy django.db.models.Q",
        quiet_modules="django.*",
        read_names="Migration Command urlpatterns",
        read_files=r"""(\w+_)?settings(_\w+|/\w+)?\.py (\w+_)?urls(/\w+)?\.py apps\.py [aw]sgi\.py
            migrations/\w+\.py management/commands/\w+\.py templatetags/\w+\.py formats\.py""",
    ),
    LivenessModel(  # Flask, FastAPI and their servers
        serving_decorators="""flask.Flask.* flask.Blueprint.* fastapi.FastAPI.*
            fastapi.APIRouter.* aiohttp.web.RouteTableDef.* celery.Celery.task
            celery.shared_task""",
        pure_calls="fastapi.Depends fastapi.Query fastapi.Path fastapi.Body fastapi.Header",
        quiet_modules="flask.* werkzeug.* fastapi.* starlette.* requests.* httpx.* aiohttp.*",
        read_files=r"gunicorn[\w.]*\.py celeryconfig\.py lambda_function\.py",
    ),
    LivenessModel(  # Alembic
        read_files=r"versions/\w+\.py",
        read_names="upgrade downgrade revision down_revision branch_labels depends_on",
    ),
    LivenessModel(  # command lines
        harmless_decorators="""click.option click.argument click.pass_context click.pass_obj
            click.version_option click.help_option""",
        serving_decorators="typer.Typer.command typer.Typer.callback click.Group.*",
        pure_calls="typer.Option typer.Argument click.Choice click.Path",
        quiet_modules="click.* typer.* rich.* yaml.*",
    ),
    LivenessModel(  # tools that are configured in Python
        read_files=r"""conf\.py noxfile\.py fabfile\.py dodo\.py locustfile\.py conanfile\.py
            hatch_build\.py pdm_build\.py toxfile\.py hook-[\w.]+\.py \.\w+\.py
            (jupyter|ipython)\w*_config\.py""",
    ),
)


class Names:
    """A set of dotted names, some of which stand for all that is below them."""

    def __init__(self, *texts: str) -> None:
        words = " ".join(texts).split()
        self._exact = frozenset(word.removesuffix(".*") for word in words)
        self._prefixes = tuple(word[:-1] for word in words if word.endswith(".*"))

    def __contains__(self, dotted: str) -> bool:
        return dotted in self._exact or dotted.startswith(self._prefixes)


HARMLESS_DECORATORS = Names(
    *models.TRANSPARENT_DECORATORS,
    *models.FIELD_DECORATORS,
    *(model.harmless_decorators for model in _ALL),
)
MEMBER_DECORATORS = Names(*(model.member_decorators for model in _ALL))
SERVING_DECORATORS = Names(*(model.serving_decorators for model in _ALL))
PURE_CALLS = Names(*(model.pure_calls for model in _ALL))
QUIET_MODULES = Names(*(model.quiet_modules for model in _ALL))
# Exceptions to the above: importing these is done for what it does.
LOUD_MODULES = Names("readline rlcompleter this antigravity site tkinter.tix encodings.*")
# These are absent on some systems, so an import that nothing uses may be there to fail.
PLATFORM_MODULES = Names(
    "winreg winsound msvcrt nt _winapi posix fcntl termios tty pty pwd grp resource syslog curses"
)
_PLAIN_BASES = Names(*(model.plain_bases for model in _ALL))
# Their `__init_subclass__` only prepares the subclass, and keeps no list of them.
FORGETFUL_BASES = Names("unittest.TestCase unittest.case.TestCase unittest.IsolatedAsyncioTestCase")
NON_REFLECTIVE = Names(*(model.non_reflective for model in _ALL))
REFLECTIVE = Names(*(model.reflective for model in _ALL))
PROTOCOL_MEMBERS = Names(*(model.protocol_members for model in _ALL))
TORCH_HOOKS = Names(_TORCH_HOOKS)
READ_FILES = re.compile(
    rf"(?:^|/)(?:{'|'.join(word for model in _ALL for word in model.read_files.split())})$"
)
_READ_NAMES = {name: model.read_files for model in _ALL for name in model.read_names.split()}
# Decorators that make a group of commands of a function, with the group's class.
GROUP_DECORATORS = {"click.group": "click.Group", "click.Group.group": "click.Group"}
# Members that notebooks, debuggers and printers look for on any object.
DISPLAY_HOOKS = re.compile(r"_asdict|_[a-z]\w*[a-z]_")
# What servers look for in a module that they are given, or find by its name.
APPLICATION_NAMES = re.compile(
    r"(?:create_|make_|celery_|[aw]sgi_)?app|application|celery|lambda_handler"
)
# These take rules from the variables of the module that calls them.
FRAME_READERS = Names("ply.* fire")
# These make pytest collect tests of any name.
TEST_COLLECTORS = r"pytest[-_](?:relaxed|describe|spec)\b|def pytest_pycollect_makeitem"
# What is stored under one of these names takes the place of something else.
SUBSTITUTING = frozenset({"return_value", "side_effect", "wraps", "__class__", "__bases__"})
# These pass arguments on without looking at them. Any other decorator may need a parameter.
SIGNATURE_BLIND_DECORATORS = Names(
    "builtins.staticmethod builtins.classmethod abc.abstractmethod contextlib.contextmanager",
    "contextlib.asynccontextmanager typing.* typing_extensions.* warnings.deprecated triton.jit",
    "torch.no_grad torch.enable_grad torch.inference_mode torch.compile",
)
# These neither call their subclasses nor keep the arguments, as an exception does.
SIGNATURE_BLIND_BASES = Names(
    "torch.nn.Module torch.utils.data.Dataset threading.Thread collections.abc.Iterator",
    "collections.abc.Iterable collections.abc.Sized contextlib.AbstractContextManager",
)
# Plain bases that go through all the attributes of an object, or of its class.
STATEFUL_BASES = Names(
    "types.* argparse.Namespace optparse.Values ctypes.* logging.LogRecord ast.AST threading.local",
    "typing.NamedTuple typing.TypedDict typing_extensions.NamedTuple typing_extensions.TypedDict",
    "collections.namedtuple collections.namedtuple() pydantic.* msgspec.* torch.Tensor",
    "torch.optim.* torch.autograd.* enum.*",
)
# Of the libraries that call no member by name, the parts that read all of an object's attributes.
STATE_READERS = Names(
    "pickle.* shelve.* marshal.* copyreg.* multiprocessing.* concurrent.* json.* gc.*",
    "sys.getsizeof string.* torch.save torch.distributed.* torch.multiprocessing.* numpy.save",
)
# What these give holds nothing that is released when it is dropped.
PLAIN_DATA = Names(
    "uuid.* random.* secrets.* hashlib.* base64.* time.* os.urandom pathlib.* queue.*"
)
# Pure, but they raise on a wrong value, and may be called as a check.
PARSING_CALLS = Names(
    "builtins.int builtins.float builtins.complex decimal.Decimal fractions.Fraction json.loads",
    "re.compile datetime.* packaging.version.* torch.device numpy.dtype",
)
# By their last names, calls that hold an object or ask for its class, and do not look into it.
HOLDING_CALLS = Names(
    "isinstance issubclass super type id len cast TypeVar getattr hasattr setattr callable",
    "append appendleft extend insert put put_nowait list tuple deque enumerate zip reversed iter",
    "next replace copy deepcopy assertIsInstance assertIs assertIsNot assertIsNotNone",
)
# Members of an object or a container that compare or show what is in it.
COMPARING_MEMBERS = Names("index count remove sort __repr__ __str__ __eq__ __hash__ __format__")


def is_plain_base(dotted: str) -> bool:
    """What a call hands out may be any class, even if the function is the standard library's."""
    return dotted in _PLAIN_BASES and ("()" not in dotted or dotted == "collections.namedtuple()")


def is_read_by_name(path: str, name: str) -> bool:
    """Whether a framework is sure to take this name from a file that it finds by its path."""
    patterns = _READ_NAMES.get(name, "").split()
    return any(re.search(rf"(?:^|/){pattern}$", path) for pattern in patterns)

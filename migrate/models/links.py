"""Where a name crosses between Python and the outside: users, scripts and native code."""

import re
from typing import Final


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Flags and environment variables

FLAG_CALLS: Final = _words("add_argument add_option addoption option Option")  # they declare one
# These make flags, or keys of users' files, of the fields of a class that they are given.
FLAG_MAKERS: Final = (
    "transformers.HfArgumentParser", "transformers.hf_argparser.", "tyro.", "simple_parsing.",
    "draccus.", "pyrallis.", "jsonargparse.", "argparse_dataclass.", "cappa.",
)  # fmt: skip
KEY_MAKERS: Final = ("hydra.", "omegaconf.")
PARSED_FLAGS: Final = ("absl.flags.FLAGS.",)  # objects whose attributes are flags
# What these hand out has the keys of a configuration file as its attributes.
RECORD_MAKERS: Final = (
    *KEY_MAKERS, "addict.", "box.", "dynaconf.", "easydict.", "ml_collections.", "munch.", "yacs.",
)  # fmt: skip
NAMING_CALLS: Final = FLAG_CALLS | _words(
    "add_argument_group add_parser add_subparsers argument Argument Choice command set_defaults"
)
# What these are given is the project's data, also where their source happens to spell it.
TAKING_ANY_WORD: Final = re.compile(
    r"(?:builtins|collections|configparser|csv|functools|json|mock|os|pathlib|pickle|pytest|queue|re"
    r"|subprocess|tomllib|typing|unittest|warnings|yaml)\b|logging\.(?!config)"
)
PATH_CALLS: Final = re.compile(
    r"(?:^|\.)(?:open|\w*Path|joinpath|listdir|scandir|walk|r?glob|chdir)$|\bpath\.\w+$|^shutil\."
)
# Variables that the system and common libraries read.
OUTSIDE_VARIABLE: Final = re.compile(
    r"(?:CUDA|CUBLAS|CUDNN|NCCL|NVIDIA|NVSHMEM|HIP|ROCM|ROCR|OMP|MKL|OPENBLAS|TORCH|PYTORCH|TRITON"
    r"|HF|TRANSFORMERS|TOKENIZERS|RAY|SLURM|OMPI|AWS|GITHUB|RUNNER|PIP|UV|CONDA|CMAKE|LD|LC|XDG"
    r"|PYTEST)_\w+|PYTHON[A-Z]+|(?:HTTPS?|NO|ALL)_PROXY|MASTER_(?:ADDR|PORT)|(?:LOCAL_)?RANK"
    r"|(?:LOCAL_)?WORLD_SIZE|PATH|HOME|USER|SHELL|TERM|LANG|TMPDIR|PWD|TZ|VIRTUAL_ENV|NO_COLOR"
    r"|DJANGO_SETTINGS_MODULE|DEBIAN_FRONTEND"
)

# Scripts and the settings of tools

# Programs that pass no flag on to another.
TOOLS: Final = _words(
    """apk apt apt-get awk black cat chmod chown clang-format cmake cp curl cut date df diff dnf du
    flake8 gcc g++ gh git grep gzip head isort jq ln ls make mkdir mktemp mv mypy ninja npm nvcc
    nvidia-smi pip pip3 pre-commit ps pylint rm rsync ruff sed seq sort sphinx-build tail tar tee tr
    twine uniq unzip wc wget yum zip"""
)
ENVIRONMENT_TOOLS: Final = _words("conda hatch mamba pdm pipenv poetry uv")  # nor these, bar `run`
WITH_COMMANDS: Final = ENVIRONMENT_TOOLS | _words(
    "apk apt apt-get cargo dnf docker gh git helm kubectl npm pip pip3 systemctl twine yum"
)
# These start a script, and pass on what follows it.
LAUNCHER: Final = re.compile(
    r"accelerate|cProfile|coverage|deepspeed|mpi(?:exec|run)|nsys|pdb|sbatch|srun|torchrun"
    r"|[\w.]+\.(?:launch|run)"
)
COMMAND_PREFIXES: Final = _words(
    """CMD ENTRYPOINT RUN do elif else env exec if nice nohup sudo then time timeout until while
    xargs"""
)
COMMAND_RUNNERS: Final = re.compile(
    r"(?:asyncio\.)?(?:create_)?subprocess[._]\w+|os\.(?:system|popen|(?:exec|spawn)\w+)|shlex\.split"
)
SCRIPT: Final = re.compile(
    r"(?i)\.(?:sh|bash|zsh|sbatch|slurm|mk)$|(?:Docker|Container|Make)file[^/]*$"
)
WORKFLOW: Final = re.compile(
    r"(?:^|/)(?:\.github/(?:workflows|actions)/.*|\.gitlab-ci|action)\.ya?ml$"
)
# A workflow's expression reads these from the service, where no rename reaches.
WORKFLOW_CONTEXTS: Final = _words("github job runner secrets strategy vars")
# What a requirement may test, as in `tomli; python_version < "3.11"`.
MARKER: Final = re.compile(
    r"python(?:_full)?_version|os_name|sys_platform|implementation_(?:name|version)|extra"
    r"|platform_(?:release|system|version|machine|python_implementation)"
)
SCRIPT_KEYWORDS: Final = _words(
    """case do done echo elif else esac eval exec exit export fi for function if in local read
    readonly return select set shift source test then time trap unset until wait while
    ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR"""
)
# A tool sets the keys of these files, except in the tables where it lets a project choose them.
TOOL_SETTINGS: Final = re.compile(
    r"(?:^|/)(?:\.github/.*|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|\.readthedocs\.ya?ml"
    r"|(?:docker-)?compose[\w.-]*\.ya?ml|mkdocs\.yml|action\.ya?ml|pyproject\.toml|setup\.cfg"
    r"|tox\.ini|pytest\.ini|mypy\.ini|\.?ruff\.toml|package\.json|Cargo\.toml)$"
)
MANIFEST: Final = re.compile(r"(?m)^apiVersion: ")  # of Kubernetes, under any name
FREE_TABLES: Final = _words(
    """env environment variables args inputs outputs matrix include exclude data jobs services
    scripts"""
)

SCHEMAS: Final = (".proto", ".thrift", ".fbs")  # from which Python classes are generated

# Native code. In each pattern, NAME stands for the name.

_BINDER = r"\b(?:def\w*|add_property|value|add_object)\s*(?:<[^;(]*>)?\s*\(\s*"
_SCHEMA = r"""\b(?:def|impl)\s*\(\s*(?:\w+\(\s*)?"(?:\w+::)?"""
# What makes a name an attribute of a compiled module or class.
EXPORTS: Final = (
    _BINDER + r'"NAME"',  # pybind11, nanobind, Boost
    r'\battr\s*\(\s*"NAME"\s*\)\s*=[^=]',
    r'\b(?:class|enum|exception|bind_\w+)_?\s*<[^;]*?>\s*\w*\s*\(\s*\w+\s*,\s*"NAME"',
    r'\{\s*"NAME"\s*,[^{};]*\b(?:METH_|offsetof|getter)',  # Python's C API
    r'\bPyModule_Add\w+\s*\(\s*\w+\s*,\s*"NAME"',
    # Paddle's `PD_BUILD_OP`, and macros like it.
    r'\b(?:[A-Z0-9]+_)*(?:OP|EXPORT|REGISTER|BIND|DEF)(?:_[A-Z0-9]+)*\s*\(\s*"?NAME"?\s*[,)]',
    r"#\[py(?:function|class)\b[^{;]*?\b(?:fn|struct|enum) NAME\b",  # PyO3
)
CYTHON_EXPORTS: Final = (
    r"(?m)^\s*(?:(?:async +)?def|cpdef|(?:cdef +)?class|cdef +(?:public|readonly))"
    r"\b[^(=:\n]*\bNAME\b",
    r"(?m)^NAME *=",
)
TORCH_OPS: Final = (_SCHEMA + r'NAME[("."]',)
# What makes a name a keyword of a compiled function.
KEYWORDS: Final = (
    r'\barg(?:_v)?\s*\(\s*"NAME"|"NAME"_a\b',
    _SCHEMA + r'[\w.]+\((?:[^"]|"\s*")*?[ "]NAME *[,=)]',
    r'\b(?:Attrs|Inputs)\s*\(\s*\{[^}]*"NAME[:"]',
    r'\bkw\w*\s*\[\s*\]\s*=\s*\{[^}]*"NAME"',
    r"#\[pyfunction\b[^{;]*?\bfn \w+[^{;]*?\bNAME *:",
)
CYTHON_KEYWORDS: Final = (r"(?m)^\s*(?:cp)?def [^(]*\((?:[^()]|\([^()]*\))*?\bNAME\b",)
# What takes a name from Python.
CALLBACKS: Final = (
    r'\b(?:attr|call_method\d?)\s*\(\s*"NAME"(?!\s*\)\s*=[^=])',
    r'\b(?:[gs]etattr|hasattr|PyObject_\w*(?:AttrString|CallMethod))\s*\([^;"]*"NAME"',
    r"\bPYBIND11_OVER\w+\s*\([^;]*?,\s*NAME\s*[,)]",
)
CYTHON_CALLBACKS: Final = (r"\.NAME\b|[(,]\s*NAME *=[^=]", r"\bimport +(?:\([^)]*|.*)\bNAME\b")
MODULE_DECLARATION: Final = r"(?:\b(?:PYBIND11|NB|BOOST_PYTHON)_MODULE\s*\(\s*|\bPyInit_)NAME\b"
BUILD_DECLARATION: Final = (
    r"""(?:(?:Extension|_module)\(\s*|\bname *= *)["']?(?:\w+\.)*NAME["'\s]"""
)
# What these return has the functions of a compiled library as its attributes.
LOADERS: Final = (
    "ctypes.", "cffi.", "numpy.ctypeslib.", "cppimport.", "tvm_ffi.", "torch.utils.cpp_extension.",
    "paddle.utils.cpp_extension.",
)  # fmt: skip
OUTSIDE_NAMESPACES: Final = _words(
    """std boost absl Eigen fmt at c10 torch aten prim prims quantized c10d cub thrust cuda cutlass
    cute nvcuda cooperative_groups paddle phi pybind11 py nanobind nb tvm"""
)
NATIVE_KEYWORDS: Final = _words(
    """alignas alignof asm auto bool break case catch char class concept const constexpr continue
    decltype default define delete do double else enum explicit export extern false float for friend
    goto if include inline int long mutable namespace new noexcept nullptr operator pragma private
    protected public register requires return short signed sizeof static struct switch template this
    throw true try typedef typeid typename union unsigned using virtual void volatile while"""
)

"""Which hand-written code counts as an alias, and when it is exact."""

import subprocess
import sys
from textwrap import dedent

import pytest

from migrate.refactor.aliases.find import find_aliases, inexactness, without_aliases

WARN = 'warnings.warn("old is deprecated", DeprecationWarning, stacklevel=2)'
TARGET = "import warnings\n\n\ndef new(a, b=1, *, c=2):\n    return a + b + c\n\n\n"


def wrapper(parameters, last, warn=WARN, header="def"):
    return f"{TARGET}{header} old({parameters}):\n    {warn}\n    {last}\n"


def faults(text):
    return [inexactness(alias, text) for alias in find_aliases("lib.py", text)]


@pytest.mark.parametrize(
    ("parameters", "call"),
    [
        ("a, b=1, *, c=2", "new(a, b, c=c)"),
        ("a: int, b: int = 1, *, c=2", "new(c=c, b=b, a=a)"),
        ("*args, **kwargs", "new(*args, **kwargs)"),
        ("a, *args, **kwargs", "new(a, *args, **kwargs)"),
    ],
)
def test_a_wrapper_that_forwards_everything_is_exact(parameters, call):
    assert faults(wrapper(parameters, f"return {call}")) == [""]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (wrapper("a, b=1, *, c=2", "return new(a, c=c)"), "every argument"),
        (wrapper("a, b=1, *, c=2", "return new(b, a, c=c)"), "every argument"),
        (wrapper("a, b=1, *, c=2", "return new(a, b + 1, c=c)"), "every argument"),
        (wrapper("a, b=0, *, c=2", "return new(a, b, c=c)"), "defaults differ"),
        (wrapper("b, a=1, *, c=2", "return new(b=b, a=a, c=c)"), "defaults differ"),
        (wrapper("a", "return new(a)"), "defaults differ"),
        (wrapper("*args", "return new(*args)"), "defaults differ"),
        (wrapper("*a, **k", "new(*a, **k)"), "not return the result"),
        (wrapper("*a, **k", "return new(*a, **k)", header="async def"), "not await"),
        (wrapper("*a, **k", "return await new(*a, **k)", header="async def"), "as it is"),
        (wrapper("*a, **k", "return new(*a, **k)", 'wipe("deprecated")'), "more than warn"),
        (wrapper("*a, **k", "return new(*a, **k)", 'warnings.warn("deprecated", f())'), "runs"),
    ],
)
def test_a_wrapper_that_differs_says_how(text, fault):
    (found,) = faults(text)
    assert fault in found


@pytest.mark.parametrize(
    "text",
    [
        wrapper("a", "return new(a)", warn="pass  # deprecated"),
        wrapper("a", "return new(a) + 1"),
        wrapper("a", "return len(a)"),
        wrapper("a", "return new(a)", warn=f"{WARN}; a += 1"),
        wrapper("a", "return new(a)", header='@app.get("/old")\ndef'),
        "def old(:  # deprecated\n",
    ],
)
def test_other_code_is_no_alias(text):
    assert find_aliases("lib.py", text) == []


def test_each_form_is_found_and_removed_with_its_imports():
    text = dedent("""\
        import warnings

        from typing_extensions import deprecated

        __all__ = ["Pool", "make", "build"]


        class Pool:
            def __init__(self):
                self.size = 1

            def take(self, n):
                return n

            @deprecated("Use take. This will be removed in version 3.1.")
            def get(self, n):
                return self.take(n)

            @property
            def count(self):
                warnings.warn("use size", DeprecationWarning, stacklevel=2)
                return self.size

            @count.setter
            def count(self, value):
                warnings.warn("use size", DeprecationWarning, stacklevel=2)
                self.size = value


        def make():
            return Pool()


        build = deprecated("use make")(make)


        def __getattr__(name):
            if name == "OldPool":
                # Remove in 2.0
                warnings.warn("use Pool", DeprecationWarning, stacklevel=2)
                return Pool
            raise AttributeError(name)
        """)
    found = find_aliases("lib.py", text)
    assert [(a.kind, a.owner, a.old, a.new, a.remove_in, a.fault) for a in found] == [
        ("method", "Pool", "get", "take", "3.1", ""),
        ("property", "Pool", "count", "size", "", ""),
        ("function", "", "build", "make", "", ""),
        ("name", "", "OldPool", "Pool", "2.0", ""),
    ]
    assert without_aliases("lib.py", text, found) == dedent("""\
        __all__ = ["Pool", "make"]


        class Pool:
            def __init__(self):
                self.size = 1

            def take(self, n):
                return n


        def make():
            return Pool()
        """)


def test_finding_aliases_does_not_import_libcst():
    code = "import sys, migrate.refactor.aliases.find; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

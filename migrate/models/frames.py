"""What depends on which function runs a piece of code, and on when its frame ends."""

import re
from typing import Final

# Decorators that compile a function from its source, with its parameters and all that it calls.
COMPILERS: Final = frozenset({"jit", "njit", "script", "kernel", "vectorize", "guvectorize"})
# These see the variables of the function that calls them; `vars` and `dir` only without arguments.
VARIABLE_READERS: Final = frozenset({"locals", "vars", "dir", "eval", "exec", "breakpoint"})
# These take an expression in a string, and may look its names up among those variables.
EXPRESSION_READERS: Final = frozenset({"query", "eval", "evaluate"})
# Names by which code gets at frames, or tells pytest to hide one.
STACK_READERS: Final = re.compile(
    r"_getframe|currentframe|getouterframes|(?:extract|print|format|walk)_stack|stack_info"
    r"|inspect\.stack|f_back|f_locals|tb_frame|__tracebackhide__"
)
# These are done with a generator, or with their `key` function, when they return.
CONSUMERS: Final = frozenset(
    [
        "all",
        "any",
        "dict",
        "extend",
        "frozenset",
        "join",
        "list",
        "max",
        "min",
        "next",
        "set",
        "sorted",
        "sum",
        "tuple",
        "update",
        "writelines",
    ]
)
KEY_CONSUMERS: Final = frozenset({"max", "min", "sort", "sorted"})
# Context managers that never end an exception, by their last name.
RAISING_CONTEXTS: Final = re.compile(
    r"open|fdopen|scandir|closing|nullcontext|catch_warnings|redirect_std(?:out|err)|\w*Temporary\w+"
    r"|(?:\w*_)?(?:r?lock|LOCK|mutex)|\w*Lock"
    r"|\w+Executor|\w+File|no_grad|enable_grad|inference_mode|autocast"
)
# What makes an object whose end has an effect, so that it matters how long a variable holds it.
FINALIZED: Final = re.compile(r"\w*Temporary\w+|open|ref|proxy|finalize|Weak\w+")

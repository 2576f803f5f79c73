"""Where the comments and strings of C, C++, CUDA, their kin and Cython are."""

from __future__ import annotations

import re

from migrate.syntax.lexer import Layout, scan

CYTHON = (".pyx", ".pxd", ".pxi")
_C_FAMILY = """c h cc cpp cxx c++ hh hpp hxx inc inl ipp tpp cu cuh hip mu muh xpu mlu sycl cl metal
    m mm rs"""
NATIVE = (*CYTHON, *(f".{ending}" for ending in _C_FAMILY.split()))

_TOKEN = re.compile(
    r"""(?P<comment>//(?:\\\r?\n|[^\r\n])*+|/\*.*?(?:\*/|\Z))
    |R"(?P<fence>[^\s()\\]{0,16})\((?P<raw>.*?)\)(?P=fence)"
    |"(?P<text>(?:[^"\\\r\n]|\\(?:\r\n|.))*+)"
    |'(?:[^'\\\r\n]|\\[^'\r\n]{0,9}|\\')'""",
    re.DOTALL | re.VERBOSE,
)


def is_native(path: str) -> bool:
    """Also a template from which a build makes such a file."""
    return re.sub(r"\.(?:in|jinja2?|j2)$", "", path.lower()).endswith(NATIVE)


def scan_native(path: str, code: str) -> Layout:
    if path.removesuffix(".in").endswith(CYTHON):
        return scan(code)
    layout = Layout(code)
    for token in _TOKEN.finditer(code):
        if token["comment"]:
            layout.comments.append(token.span())
            continue
        layout.literals.append(token.span())
        inner = next((part for part in ("raw", "text") if token[part] is not None), None)
        layout.strings.append(token.span(inner or 0))
    return layout

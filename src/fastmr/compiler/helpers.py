"""Finding the Cython functions that compiled code calls."""

from __future__ import annotations

from functools import cache

from fastmr import _compiled, _native
from fastmr.tuples import NamedTuple

_LLVM_TYPES = {"void": "void", "double": "double", "int64_t": "i64", "uint64_t": "i64"}
_EXPORTED = {**vars(_native)["__pyx_capi__"], **vars(_compiled)["__pyx_capi__"]}


class Helper(NamedTuple):
    result: str
    parameters: tuple[str, ...]
    address: int


def is_helper(name: str) -> bool:
    return name in _EXPORTED


@cache
def helper(name: str) -> Helper:
    """Cython exports each `cdef api` function in a capsule that is named by its C signature."""
    signature, address = _compiled.capsule_content(_EXPORTED[name])
    result, _, listed = signature.removesuffix(")").partition("(")
    parameters = tuple(_llvm_type(each) for each in listed.split(",") if each not in ("", "void"))
    return Helper(_llvm_type(result), parameters, address)


def _llvm_type(c_type: str) -> str:
    return "ptr" if "*" in c_type else _LLVM_TYPES[c_type.strip()]

"""The native forms of builtins, of their methods, and of parts of the standard library.

Importing a module of this package registers its lowerings. Most of them call `fastmr._native`.
The table imports those that serve one library, such as `re`, when a step first uses that library.
"""

from fastmr.compiler.library import (  # noqa: F401
    counting,
    encoded,
    formatting,
    grouping,
    integers,
    iterators,
    numbers,
    reductions,
    string_methods,
)
from fastmr.compiler.library.dicts import new_dict
from fastmr.compiler.library.iterators import Columns, iterator_of_any
from fastmr.compiler.library.json_values import JSON, unless_nested
from fastmr.compiler.library.lengths import expect_length
from fastmr.compiler.library.lists import as_tuple, item_type, new_list, unpack
from fastmr.compiler.library.native import may_link
from fastmr.compiler.library.objects import type_of
from fastmr.compiler.library.sets import forget_order, new_set
from fastmr.compiler.library.strings import joined

__all__ = [
    "JSON",
    "Columns",
    "as_tuple",
    "expect_length",
    "forget_order",
    "item_type",
    "iterator_of_any",
    "joined",
    "may_link",
    "new_dict",
    "new_list",
    "new_set",
    "type_of",
    "unless_nested",
    "unpack",
]

"""What a script finds around it: `sys`, `os`, `fileinput`, and the builtins that reach outside."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.library.iterators import Changed
from fastmr.compiler.library.native import fixed, is_absent
from fastmr.compiler.places import MISSING, Place, fingerprint
from fastmr.compiler.program import Walk
from fastmr.compiler.scripts.groups import grouped
from fastmr.compiler.scripts.streams import (
    STDERR,
    STDOUT,
    FileInput,
    Lines,
    StandardInput,
    print_,
    print_list,
)
from fastmr.compiler.scripts.turns import BAILING, Tidied, Turns
from fastmr.compiler.table import attribute, method
from fastmr.compiler.types import (
    INT,
    NONE,
    UNKNOWN,
    Constant,
    Container,
    Static,
    Unsupported,
    Value,
)

# The roots of a script's places.
MODULE, ENVIRONMENT, FILES = (Place(None, "root", i) for i in range(3))
_OF_ONE_TASK = re.compile("task|map_input|mapred_tip")


class _Lowered(ops.Callee):
    def __init__(self, name: str, write: Callable[..., Value]) -> None:
        self._name, self._write = name, write

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        write, count = self._write, len(arguments)
        if isinstance(write, partial):
            count, write = count + len(write.args), write.func
        if not ops.accepts(
            getattr(write, "__func__", write), count + hasattr(write, "__self__"), [*named]
        ):
            raise Unsupported(f"{self._name}() has no native form with these arguments")
        return self._write(*arguments, **named)


class _Module(Static):
    def __init__(self, name: str, members: Mapping[str, Value | Callable[[], Value]]) -> None:
        self.python, self._name, self._members = _Module, name, members

    def __repr__(self) -> str:
        return self._name

    def member(self, name: str) -> Value:
        found = self._members.get(name)
        if found is None:
            raise Unsupported(f"{self._name}.{name} has no native form")
        return found if isinstance(found, Value) else found()


def _register_member(name: str) -> None:
    @attribute(_Module, name)
    def member(b: Builder, module: Value) -> Value:
        assert isinstance(module.type, _Module)
        return module.type.member(name)


for _name in (
    "argv", "environ", "exit", "get", "getenv", "input", "linesep", "maxsize", "path", "sep",
    "stderr", "stdin", "stdout",
):  # fmt: skip
    _register_member(_name)


@method(_Module, "__getitem__")
def _variable(b: Builder, environ: Value, name: Value) -> Value:
    assert isinstance(environ.type, _Module)
    found = ops.call(b, environ.type.member("get"), name)
    return b.throw(KeyError) if found.type is NONE else found


@method(_Module, "__contains__")
def _has_variable(b: Builder, environ: Value, name: Value) -> Value:
    assert isinstance(environ.type, _Module)
    return b.constant(ops.call(b, environ.type.member("get"), name).type is not NONE)


class _Arguments(Static):
    """sys.argv. Its first item, the script's own path, may be another in each task."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.python, self.words = _Arguments, [None, *arguments]

    def __repr__(self) -> str:
        return "sys.argv"


def _words(b: Builder, argv: Value, chosen: slice) -> list[Value]:
    assert isinstance(argv.type, _Arguments)
    if None in argv.type.words[chosen]:
        raise Unsupported("sys.argv[0] has no native form")
    return list(map(b.constant, argv.type.words[chosen]))


@method(_Arguments, "__len__")
def _argument_count(b: Builder, argv: Value) -> Value:
    return b.constant(1 + len(_words(b, argv, slice(1, None))))


@method(_Arguments, "__getitem__")
def _argument(b: Builder, argv: Value, index: Value) -> Value:
    at = fixed(index, "an index of sys.argv", int)
    return (_words(b, argv, slice(at, at + 1 or None)) or b.throw(IndexError))[0]


@method(_Arguments, "__getslice__")
def _some_arguments(b: Builder, argv: Value, *bounds: Value) -> Value:
    chosen = slice(*(None if is_absent(e) else fixed(e, "an index", int) for e in bounds))
    if chosen.step is not None:
        raise Unsupported("a slice of sys.argv with a step has no native form")
    return ops.call_builtin(b, list, Value.tuple_of(_words(b, argv, chosen)))


class Surroundings:
    def __init__(
        self, walk: Walk, arguments: Sequence[str], module: Callable[[str], Value]
    ) -> None:
        self._arguments = arguments
        self._b = b = walk.b
        self._outside, self._module, self._turns = walk.outside, module, Turns(b)
        self.stdin, self.ended = StandardInput(b, self._turns), b.label()
        for stream in STDOUT, STDERR:
            stream.open(b)

    def close(self) -> None:
        """Write the script's end, which `exit` also leads to."""
        self._b.place(self.ended)
        self.stdin.require_end()
        for stream in STDOUT, STDERR:
            stream.close(self._b)

    def names(self) -> dict[str, Value]:
        b = self._b
        writers: dict[str, Callable[..., Value]] = {
            "print": partial(print_, b), "open": self._open, "input": self._input,
            "exit": self._exit, "quit": self._exit, "<library>": self._library,
            "<print>": self._print_list, "<bail>": lambda: b.bail(), "<rewrapped>": self._rewrapped,
            "<tidied>": self._tidied, "<forever>": self._forever, "<pulled>": self._pulled,
            "<entered>": self._entered, "<left>": lambda file: ops.call_method(b, file, "close"),
        }  # fmt: skip
        names = {name: Value(_Lowered(name, write)) for name, write in writers.items()}
        self._print = names["print"]
        getenv = Value(_Lowered("os.getenv", self._getenv))
        modules: dict[str, dict[str, Any]] = {
            "sys": {
                "stdin": Value(self.stdin),
                "stdout": Value(STDOUT),
                "stderr": Value(STDERR),
                "argv": Value(_Arguments(self._arguments)),
                "exit": names["exit"],
                "maxsize": b.constant(2**63 - 1),
            },
            "os": {
                "environ": Value(_Module("os.environ", {"get": getenv})),
                "getenv": getenv,
                "path": partial(self._module, "os.path"),
                "sep": b.constant("/"),
                "linesep": b.constant("\n"),
            },
            "fileinput": {"input": Value(_Lowered("fileinput.input", self._file_input))},
        }
        names |= {f"<{name}>": Value(_Module(name, members)) for name, members in modules.items()}
        names |= dict.fromkeys(("__doc__", "__loader__", "__package__", "__spec__"), Value(UNKNOWN))
        return names | {"__name__": b.constant("__main__")}

    def _print_list(self, callee: Value, items: Value, /, **named: Value) -> Value:
        if callee.type is not self._print.type:
            raise Unsupported("* before a list has no native form", "list the items")
        return print_list(self._b, items, **named)

    def _rewrapped(self, stream: Value, io: Value, sys: Value) -> Value:
        if stream.constant != "stdin":
            return self._b.none
        self.stdin.rewrap()
        return Value(self.stdin)

    def _getenv(self, name: Value, default: Value | None = None, /) -> Value:
        key, outside = fixed(name, "the name of an environment variable", str), self._outside
        if key in ("PWD", "LC_CTYPE"):  # These are set as a process starts.
            raise Unsupported(f"the variable {key} has no native form")
        place = ENVIRONMENT.at("item", key)
        if place.get(outside.roots) is MISSING:
            outside.guards[place] = fingerprint(MISSING)
            return default or self._b.none
        return outside.read(place, varies=bool(_OF_ONE_TASK.search(key)))

    def _open(
        self,
        file: Value,
        mode: Value | None = None,
        *,
        encoding: Value | None = None,
        errors: Value | None = None,
        newline: Value | None = None,
    ) -> Value:
        b, name = self._b, fixed(file, "the name of a file", str)
        if fixed(mode, "the mode of a file", str, "r") not in ("r", "rt"):
            raise Unsupported("only reading a file as text has a native form")
        options = [fixed(each, "an option", str) for each in (encoding, errors, newline)]
        place = FILES.at("item", (name, *options))
        if place.get(self._outside.roots) is MISSING:
            raise Unsupported(f"{name} cannot be read before the script starts")
        lines = ops.iterator(b, self._outside.read(place))
        return Value(Lines(b, self._turns, partial(lines.next, b)))

    def _entered(self, file: Value) -> Value:
        if not isinstance(file.type, Lines):
            raise Unsupported("`with` has a native form only for a file that is read")
        return file

    def _file_input(self) -> Value:
        if self._arguments:
            raise Unsupported("fileinput has a native form only for standard input")
        return Value(FileInput(self._b, self._turns, partial(self.stdin.next, self._b)))

    def _input(self) -> Value:
        b, ended, found = self._b, self._b.label(), self._b.label()
        with b.way():
            b.jump(found, self.stdin.next(b, ended))
        with b.way():
            b.place(ended)
            b.throw(EOFError)
        start, size, is_ascii = b.place(found).parts
        return b.text(start, size - 1, is_ascii)

    def _exit(self, status: Value | None = None, /) -> Value:
        b = self._b

        def leave(plain: Value) -> Value:
            is_caught = any(issubclass(SystemExit, each.catches) for each in b.handlers)
            b.bail_if(b.reg(is_caught or plain.type not in (NONE, INT)))
            if plain.type is INT:
                b.bail_if(plain.reg.ne(0))
            b.jump(self.ended)
            b.require_reachable()
            return plain

        return b.split(status or b.none, leave)

    def _library(self, callee: Value, /, *arguments: Value, **named: Value) -> Value:
        """A call that may be to a function with a form of its own for scripts."""
        b, target = self._b, callee.type.content if isinstance(callee.type, Constant) else None
        if target is itertools.groupby:
            callee = Value(_Lowered("groupby", partial(grouped, b, self._turns)))
        elif target is iter and len(arguments) == 2 and not named:
            read, last = arguments[0].type, arguments[1]
            is_read_line = isinstance(read, ops.BoundMethod) and read.name == "readline"
            if is_read_line and last.known and last.constant == "":
                assert isinstance(read, ops.BoundMethod)
                return Value(Tidied(self._turns, partial(ops.iterator(b, read.owner).next, b)))
        elif callable(target) and target is not iter:
            from fastmr.compiler.scripts.modules import LOWERINGS

            if target in LOWERINGS:
                callee = Value(_Lowered(ops.name_of(target), partial(LOWERINGS[target], b)))
        return ops.call(b, callee, *arguments, **named)

    def _tidied(self, items: Value) -> Value:
        """A list may hold all of the input, as after `readlines`."""
        is_list = isinstance(items.type, Container) and items.type.python is list
        if not is_list or self._turns.is_in_loop:
            return items
        return Value(Tidied(self._turns, partial(ops.iterator(self._b, items).next, self._b)))

    def _forever(self) -> Value:
        return Value(Tidied(self._turns, lambda done: self._b.none))

    def _pulled(self, items: Value, step: Value) -> Value:
        b = self._b

        def changed(item: Value, left_out: Label) -> Value:
            def unwrapped(result: Value) -> Value:
                b.jump_if(b.reg(result.type is NONE), left_out)
                return result.items[0]

            handlers, b.handlers = b.handlers, BAILING  # An exception would end the generator.
            result = ops.call(b, step, item)
            b.handlers = handlers
            return b.split(result, unwrapped)

        return Value(Changed(b, items, changed))

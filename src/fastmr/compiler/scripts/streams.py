"""A script's standard streams, and the files that it reads."""

from __future__ import annotations

from collections.abc import Callable

from fastmr._core import Kind
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.inputs import word
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.native import fixed, is_absent, spilled, text
from fastmr.compiler.outputs import SideType
from fastmr.compiler.program import Walk
from fastmr.compiler.scripts.turns import Tidied, Turns, copied
from fastmr.compiler.table import method
from fastmr.compiler.types import Static, Unsupported, Value

# Both outputs share one column. This byte, which UTF-8 never has, turns from one to the other.
SWITCH = b"\xff"
_TEXT = SideType((Kind.TEXT,))


class Lines(Tidied):
    """Text that is open for reading."""

    def __init__(self, b: Builder, turns: Turns, step: Callable[[Label], Value]) -> None:
        def unless_closed(done: Label) -> Value:
            b.bail_if(self.is_closed.read("i1"))
            return step(done)

        super().__init__(turns, unless_closed)
        self.python, self.is_closed = type(self), spilled(b, b.constant(False))

    def __repr__(self) -> str:
        return "file"


class FileInput(Lines):
    read = readlines = reconfigure = None  # Unlike a file, it has none of these.


class StandardInput(Lines):
    """The machine's `more` gives it blocks of whole lines, each as a column of one value."""

    def __init__(self, b: Builder, turns: Turns) -> None:
        super().__init__(b, turns, self._line)
        self._b, self._has_ended = b, spilled(b, b.constant(False))
        self._at, self._stop = (spilled(b, b.constant(0)) for _ in range(2))

    def has_begun(self) -> Reg:
        return self._stop.read().ne(0) | self._has_ended.read("i1")

    def _fill(self, done: Label) -> None:
        b = self._b
        with b.when(b.unlikely(self._at.read() >= self._stop.read())):
            self._has_ended.write(b.check(b.call("more_values", b.context)).eq(0))
            b.jump_if(self._has_ended.read("i1"), done)
            column = word(b, "inputs").read("ptr")
            self._at.write(column.read())
            self._stop.write(column.read() + column.read("ptr", 16).read())

    def _line(self, done: Label) -> Value:
        b = self._b
        self._fill(done)
        start, length = self._at.read("ptr"), spilled(b, b.constant(0))
        with b.loop(polls=False) as loop:
            marks = b.call("places_of_byte", start + length.read(), ord("\n"))
            length.write(length.read() + b.call("llvm.cttz.i64", marks, False))
            b.jump_if(marks.ne(0), loop.exit)
        size = length.read() + 1
        self._at.write(start + size)
        is_ascii = b.check(b.call("classify_text", start, size)).ne(0)
        return b.text(copied(b, start, size), size, is_ascii)

    def require_end(self) -> None:
        """Only a real process can show how much a script that stops early has read."""
        b, ended = self._b, self._b.label()
        with b.way():
            self._fill(ended)
            b.bail()
        b.place(ended)


@method(Lines, "readline")
def _read_line(b: Builder, file: Value) -> Value:
    return ops.call_builtin(b, next, file, b.constant(""))


@method(Lines, "__next__")
def _next_line(b: Builder, file: Value) -> Value:
    return ops.call_builtin(b, next, file)


@method(Lines, "readlines")
def _read_lines(b: Builder, file: Value) -> Value:
    return ops.call_builtin(b, list, file)


@method(Lines, "read")
def _read(b: Builder, file: Value) -> Value:
    return ops.call_method(b, b.constant(""), "join", _read_lines(b, file))


@method(Lines, "close")
def _close(b: Builder, file: Value) -> None:
    assert isinstance(file.type, Lines)
    file.type.is_closed.write(True)


class Output(Static):
    def __init__(self, is_errors: bool) -> None:
        self.python, self._is_errors = Output, is_errors

    def __repr__(self) -> str:
        return "sys.stderr" if self._is_errors else "sys.stdout"

    def write(self, b: Builder, piece: Value) -> None:
        if not (piece.known and piece.constant == ""):
            switch = [b.text(b.data(SWITCH), 1)] * self._is_errors
            for each in (*switch, piece, *switch):
                Walk.of(b).outputs.append([(_TEXT, each)])


STDOUT, STDERR = Output(False), Output(True)


@method(Output, "write")
def _write(b: Builder, stream: Value, piece: Value, /) -> Value:
    assert isinstance(stream.type, Output)
    stream.type.write(b, text(piece))
    return ops.call_builtin(b, len, piece)


@method(Output, "writelines", split=False)
def _write_lines(b: Builder, stream: Value, pieces: Value, /) -> None:
    ops.each(b, pieces, lambda piece: ops.call_method(b, stream, "write", piece))


@method(Output, "flush")
def _flush(b: Builder, stream: Value) -> None:
    pass


@method((Lines, Output), "reconfigure")
def _reconfigure(
    b: Builder, stream: Value, *, encoding: Value, errors: Value | None = None
) -> None:
    """Asking for what they have already. The errors never matter, as only UTF-8 is native."""
    fixed(errors, "errors", str)
    if fixed(encoding, "an encoding", str).lower() not in ("utf-8", "utf8"):
        raise Unsupported("only UTF-8 has a native form")
    if isinstance(stream.type, StandardInput):
        b.bail_if(stream.type.has_begun())
    elif not isinstance(stream.type, Output):
        b.bail()


def print_(
    b: Builder,
    *items: Value,
    sep: Value | None = None,
    end: Value | None = None,
    file: Value | None = None,
    flush: Value | None = None,
) -> Value:
    stream = STDOUT if file is None or is_absent(file) else file.type
    if not isinstance(stream, Output):
        raise Unsupported(f"printing to a {stream} has no native form")
    between, last = (
        b.constant(usual) if given is None or is_absent(given) else text(given)
        for given, usual in ((sep, " "), (end, "\n"))
    )
    for i, item in enumerate(items):
        if i:
            stream.write(b, between)
        stream.write(b, ops.call_builtin(b, str, item))
    stream.write(b, last)
    return b.none


def print_list(b: Builder, items: Value, /, *, sep: Value | None = None, **named: Value) -> Value:
    """`print(*items)`."""
    between = b.constant(" ") if sep is None or is_absent(sep) else text(sep)
    line = ops.call_method(b, between, "join", ops.call_builtin(b, map, b.constant(str), items))
    if not named.keys() <= {"end", "file", "flush"}:
        b.bail()
    return print_(b, line, **named)

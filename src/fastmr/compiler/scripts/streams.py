"""A script's standard streams, and the files that it reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.native import fixed, is_absent, spilled, text
from fastmr.compiler.scripts.turns import Body, Tidied, Turns, copied
from fastmr.compiler.table import method
from fastmr.compiler.types import Static, Unsupported, Value

WRITES = "writes"  # A fact about a script that can reach a line that writes.
_CURSORS = "cursors"


class _Cursor:
    """The part of a block that is yet to be read or written. At first there is no block."""

    def __init__(self, b: Builder) -> None:
        self.at, self.stop = (spilled(b, b.constant(0)) for _ in range(2))

    @property
    def left(self) -> Reg:
        return self.stop.read() - self.at.read()

    def move_to(self, space: Reg) -> None:
        self.at.write(space.read())
        self.stop.write(space.read("i64", 8))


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
    """The machine gives it blocks of whole lines.

    A loop's turns borrow their lines from the block, for as long as each turn's memory is freed.
    Once one is not, the machine keeps that block, and all later lines are copied to the heap.
    """

    def __init__(self, b: Builder, turns: Turns) -> None:
        super().__init__(b, turns, self._copied_line)
        self._b, self._block = b, _Cursor(b)
        self._has_ended, self._is_ascii, self._is_lent, self._must_copy, self._is_rewrapped = (
            spilled(b, b.constant(False)) for _ in range(5)
        )

    def has_begun(self) -> Reg:
        return self._block.stop.read().ne(0) | self._has_ended.read("i1")

    def rewrap(self) -> None:
        """A new wrapper would end a line at a CR too, so a block that has one makes it bail."""
        self._b.bail_if(self.has_begun() | self._is_rewrapped.read("i1"))
        self._is_rewrapped.write(True)

    def each(self, b: Builder, body: Body) -> None:
        self._turns.each(self._borrowed_line, body, lambda: self._is_lent.write(False))

    def _stop_lending_if_kept(self) -> Reg:
        must_copy = self._must_copy.read("i1") | self._is_lent.read("i1")
        self._must_copy.write(must_copy)
        return must_copy

    def _fill(self, done: Label) -> None:
        b, block = self._b, self._block
        with b.when(b.unlikely(block.left.eq(0))):
            space = b.slot(2)
            status = b.call("next_input", b.context, self._stop_lending_if_kept(), space)
            self._has_ended.write(b.check(status).eq(0))
            b.jump_if(self._has_ended.read("i1"), done)
            block.move_to(space)
            self._is_ascii.write(b.check(b.call("check_text", block.at.read("ptr"), block.left)))
            with b.when(self._is_rewrapped.read("i1")):
                whole = b.text(block.at.read("ptr"), block.left)
                b.bail_if(ops.call_method(b, whole, "__contains__", b.constant("\r")).reg)

    def _line(self, done: Label) -> Value:
        b = self._b
        self._fill(done)
        start, length = self._block.at.read("ptr"), spilled(b, b.constant(0))
        with b.loop(polls=False) as loop:
            marks = b.call("places_of_byte", start + length.read(), ord("\n"))
            length.write(length.read() + b.call("llvm.cttz.i64", marks, False))
            b.jump_if(marks.ne(0), loop.exit)
        size = length.read() + 1
        self._block.at.write(start + size)
        return b.choose(
            self._is_ascii.read("i1"),
            lambda: b.text(start, size, True),
            lambda: b.text(start, size, b.call("classify_text", start, size).ne(0)),
        )

    def _copied_line(self, done: Label) -> Value:
        return self._copy_of(self._line(done))

    def _copy_of(self, line: Value) -> Value:
        start, size, is_ascii = line.parts
        return self._b.text(copied(self._b, start, size), size, is_ascii)

    def _borrowed_line(self, done: Label) -> Value:
        b = self._b
        b.bail_if(self.is_closed.read("i1"))
        line, must_copy = self._line(done), self._stop_lending_if_kept()
        self._is_lent.write(True)
        return b.choose(must_copy, lambda: self._copy_of(line), line.itself)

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

    def open(self, b: Builder) -> None:
        b.facts.known[_CURSORS, self] = _Cursor(b)  # Each walk has its own.

    def write(self, b: Builder, pieces: Sequence[Value]) -> None:
        cursor: _Cursor = b.facts.known[_CURSORS, self]
        b.facts.known[WRITES] = True
        pieces = [piece for piece in pieces if not (piece.known and piece.constant == "")]
        size = sum((piece.parts[1] for piece in pieces), b.reg(0))
        with b.when(b.unlikely(size >= cursor.left)):
            cursor.move_to(self._deliver(b, size + 1))
        at = cursor.at.read("ptr")
        for piece in pieces:
            b.call("copy_padded", at, *piece.parts[:2])
            at += piece.parts[1]
        cursor.at.write(at)

    def close(self, b: Builder) -> None:
        self._deliver(b, b.reg(0))

    def _deliver(self, b: Builder, needed: Reg) -> Reg:
        """Hand over what has been written, and give the address of the new space."""
        end, space = b.facts.known[_CURSORS, self].at.read("ptr"), b.slot(2)
        b.check(b.call("next_output", b.context, self._is_errors, end, needed, space))
        return space


STDOUT, STDERR = Output(False), Output(True)


@method(Output, "write")
def _write(b: Builder, stream: Value, piece: Value, /) -> Value:
    assert isinstance(stream.type, Output)
    stream.type.write(b, [text(piece)])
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
    pieces = [each for item in items for each in (between, ops.call_builtin(b, str, item))]
    stream.write(b, [*pieces[1:], last])
    return b.none


def print_list(b: Builder, items: Value, /, *, sep: Value | None = None, **named: Value) -> Value:
    """`print(*items)`."""
    between = b.constant(" ") if sep is None or is_absent(sep) else text(sep)
    line = ops.call_method(b, between, "join", ops.call_builtin(b, map, b.constant(str), items))
    if not named.keys() <= {"end", "file", "flush"}:
        b.bail()
    return print_(b, line, **named)

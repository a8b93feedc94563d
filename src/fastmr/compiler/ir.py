"""Writing one LLVM function as text: registers, blocks, calls and constant data."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from fastmr.tuples import NamedTuple

PADDING = 64  # This many bytes past the end of any string may be read.
ZERO = {"i1": "0", "i64": "0", "double": "0.0", "ptr": "null"}
PYTHON_TRUTH = {"0": False, "1": True}
# What follows a branch whose condition is seldom true, or seldom false.
SELDOM, MOSTLY = ", !prof !0", ", !prof !1"
_WEIGHTS = (
    '!0 = !{!"branch_weights", i32 1, i32 2000}',
    '!1 = !{!"branch_weights", i32 2000, i32 1}',
)

Operand: TypeAlias = "Reg | int | float"


class Dead(Exception):
    """Unwinds the translation of code that can never be reached."""


class Signature(NamedTuple):
    result: str
    parameters: tuple[str, ...]
    text: str  # Its definition or declaration.


_inlined: dict[str, Signature] = {}
_HEADER = re.compile(r"(?:define|declare) (?:\w+ )*?([^ ]+|[{<].*?[}>]) @([\w.]+)\((.*?)\)")


def inline(text: str) -> None:
    """Make one function, defined or declared in LLVM's text form, known to `Code.call`.

    It may call others that are made known in the same way, and the helpers written in Cython.
    """
    header = _HEADER.search(text)
    assert header, text
    result, name, listed = header.groups()
    parameters = tuple(each.split()[0] for each in listed.split(",") if each.strip())
    _inlined[name] = Signature(result, parameters, text.strip())


inline("declare i64 @llvm.cttz.i64(i64, i1)")


def signature_of(name: str) -> Signature:
    if name in _inlined:
        return _inlined[name]
    from fastmr.compiler.helpers import helper

    result, parameters, _ = helper(name)
    return Signature(
        result, parameters, f"declare {result} @{name}({', '.join(parameters)}) nounwind"
    )


class Reg:
    """A register or a literal. Its operators write instructions; integers wrap, and are signed."""

    __slots__ = ("code", "text", "type")

    def __init__(self, code: Code, type: str, text: str) -> None:
        self.code, self.type, self.text = code, type, text

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a register's truth is known only when the code runs")

    @property
    def truth(self) -> bool | None:
        """What a condition is, if that is known already."""
        return PYTHON_TRUTH.get(self.text)

    def apply(self, instruction: str, other: Operand, result: str | None = None) -> Reg:
        code, type = self.code, self.type
        operand = other.text if isinstance(other, Reg) else code.reg(other, type).text
        return code.op(result or type, f"{instruction} {type} {self.text}, {operand}")

    def _arithmetic(self, instruction: str, other: Operand) -> Reg:
        return self.apply("f" + instruction if self.type == "double" else instruction, other)

    def _compare(self, relation: str, other: Operand) -> Reg:
        if self.type == "double":
            return self.apply("fcmp une" if relation == "ne" else f"fcmp o{relation}", other, "i1")
        sign = "" if relation in ("eq", "ne") else "s" if self.type == "i64" else "u"
        return self.apply(f"icmp {sign}{relation}", other, "i1")

    def __add__(self, other: Operand) -> Reg:
        if self.type != "ptr":
            return self._arithmetic("add", other)
        if other == 0:
            return self
        offset = str(other) if isinstance(other, Reg) else f"i64 {other:d}"
        return self.code.op("ptr", f"getelementptr i8, ptr {self.text}, {offset}")

    def __sub__(self, other: Operand) -> Reg:
        if self.type != "ptr":
            return self._arithmetic("sub", other)
        if isinstance(other, Reg) and other.type == "ptr":
            return self.to("i64") - other.to("i64")
        return self + -other

    def __rsub__(self, other: Operand) -> Reg:
        return self.code.reg(other, self.type) - self

    def __neg__(self) -> Reg:
        return self.code.op("double", f"fneg {self}") if self.type == "double" else 0 - self

    def __mul__(self, other: Operand) -> Reg:
        return self._arithmetic("mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __and__(self, other: Operand) -> Reg:
        other = self.code.reg(other, self.type)
        if self.type == "i1" and (self.truth, other.truth) != (None, None):
            return other if self.truth or other.truth is False else self
        return self.apply("and", other)

    def __or__(self, other: Operand) -> Reg:
        other = self.code.reg(other, self.type)
        if self.type == "i1" and (self.truth, other.truth) != (None, None):
            return other if self.truth is False or other.truth else self
        return self.apply("or", other)

    def __xor__(self, other: Operand) -> Reg:
        return self.apply("xor", other)

    def __invert__(self) -> Reg:
        if self.type == "i1" and self.truth is not None:
            return self.code.reg(not self.truth)
        return self ^ (1 if self.type == "i1" else -1)

    def __lshift__(self, other: Operand) -> Reg:
        return self.apply("shl", other)

    def __rshift__(self, other: Operand) -> Reg:
        return self.apply("ashr", other)

    def __lt__(self, other: Operand) -> Reg:
        return self._compare("lt", other)

    def __le__(self, other: Operand) -> Reg:
        return self._compare("le", other)

    def __gt__(self, other: Operand) -> Reg:
        return self._compare("gt", other)

    def __ge__(self, other: Operand) -> Reg:
        return self._compare("ge", other)

    def eq(self, other: Operand) -> Reg:
        return self._compare("eq", other)

    def ne(self, other: Operand) -> Reg:
        return self._compare("ne", other)

    def below(self, other: Operand) -> Reg:
        """`0 <= self < other`, in one unsigned comparison."""
        return self.apply("icmp ult", other, "i1")

    def to(self, type: str) -> Reg:
        """The same number as another type. Narrow integers count as unsigned."""
        if type == self.type:
            return self
        if self.type == "i1" and type == "i64" and self.text in PYTHON_TRUTH:
            return Reg(self.code, type, self.text)
        if "ptr" in (type, self.type):
            cast = "inttoptr" if type == "ptr" else "ptrtoint"
        elif "double" in (type, self.type):
            cast = "fptosi" if type != "double" else "sitofp" if self.type == "i64" else "uitofp"
        else:
            cast = "zext" if int(self.type[1:]) < int(type[1:]) else "trunc"
        return self.code.op(type, f"{cast} {self.type} {self.text} to {type}")

    def read(self, type: str = "i64", offset: Operand = 0) -> Reg:
        """Load from this address, which need not be aligned. A condition takes a whole word."""
        if type == "i1":
            return self.read("i64", offset).to("i1")
        address = self if offset == 0 else self + offset
        return self.code.op(type, f"load {type}, ptr {address.text}, align 1")

    def write(self, value: Operand, offset: Operand = 0) -> None:
        word = value if isinstance(value, Reg) else self.code.reg(value)
        word = word.to("i64") if word.type == "i1" else word
        address = self if offset == 0 else self + offset
        self.code.do(f"store {word.type} {word.text}, ptr {address.text}, align 1")


class Block:
    __slots__ = ("lines", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: list[str] = []


class Code:
    """The body of one function. `block` is where it grows, or None where it cannot be reached."""

    def __init__(self) -> None:
        self.registers = 0
        self._blocks: list[Block] = []
        self._slots: list[str] = []
        self._start = Block("start")
        self._data: dict[bytes, str] = {}
        self._called: dict[str, Signature] = {}
        self._odds: dict[str, str] = {}  # Of conditions.
        self.block: Block | None = self.new_block()

    def new_block(self) -> Block:
        self._blocks.append(Block(f"b{len(self._blocks)}"))
        return self._blocks[-1]

    def new_reg(self, type: str) -> Reg:
        self.registers += 1
        return Reg(self, type, f"%r{self.registers}")

    def reg(self, given: Operand, type: str | None = None) -> Reg:
        if isinstance(given, Reg):
            return given
        if isinstance(given, float) or type == "double":
            return Reg(self, "double", "0x" + struct.pack(">d", given).hex())
        if type == "ptr":
            assert given == 0
            return Reg(self, "ptr", "null")
        return Reg(self, type or ("i1" if isinstance(given, bool) else "i64"), str(int(given)))

    def zero(self, type: str) -> Reg:
        return Reg(self, type, ZERO[type])

    def require_reachable(self) -> None:
        if self.block is None:
            raise Dead

    def do(self, instruction: str) -> None:
        if self.block is None:
            raise Dead
        self.block.lines.append(instruction)

    def op(self, type: str, instruction: str) -> Reg:
        """Most of a walk's time is spent here, so it calls nothing that it can do itself."""
        if self.block is None:
            raise Dead
        self.registers += 1
        name = f"%r{self.registers}"
        self.block.lines.append(f"{name} = {instruction}")
        return Reg(self, type, name)

    def select(self, condition: Reg, yes: Operand, no: Operand) -> Reg:
        yes = self.reg(yes, no.type if isinstance(no, Reg) else None)
        no = self.reg(no, yes.type)
        if condition.truth is not None:
            return yes if condition.truth else no
        return self.op(yes.type, f"select {condition}, {yes}, {no}")

    def likely(self, condition: Reg) -> Reg:
        """Branches on this very register keep the usual way straight, and in registers."""
        self._odds[condition.text] = MOSTLY
        return condition

    def unlikely(self, condition: Reg) -> Reg:
        self._odds[condition.text] = SELDOM
        return condition

    def end_in_branch(self, condition: Reg, yes: Block, no: Block) -> None:
        odds = self._odds.get(condition.text, "")
        self.end(f"br {condition}, label %{yes.name}, label %{no.name}{odds}")

    def field(self, aggregate: Reg, position: int, type: str) -> Reg:
        """One of the results of a function that returns several."""
        return self.op(type, f"extractvalue {aggregate}, {position}")

    def slot(self, words: int = 1) -> Reg:
        """The address of some words on the stack. They start with no particular value."""
        address = self.new_reg("ptr")
        self._slots.append(f"{address.text} = alloca [{words} x i64], align 8")
        return address

    @contextmanager
    def at_start(self) -> Iterator[None]:
        """Straight code written in this block runs once, before all the rest."""
        block, self.block = self.block, self._start
        yield
        self.block = block

    def data(self, content: bytes) -> Reg:
        """The address of constant bytes, aligned to 8 and padded."""
        return Reg(self, "ptr", self._data.setdefault(content, f"@data{len(self._data)}"))

    def address_of(self, name: str) -> Reg:
        if name not in self._called:
            self._called[name] = found = signature_of(name)
            for callee in re.findall(r"@([\w.]+)\(", found.text):
                self.address_of(callee)
        return Reg(self, "ptr", f"@{name}")

    def call(self, name: str, *arguments: Operand) -> Reg:
        """Call a helper written in Cython, or a function given to `inline`."""
        self.address_of(name)
        result, parameters, _ = self._called[name]
        passed = [self.reg(a, type) for a, type in zip(arguments, parameters, strict=True)]
        passed = [
            a.to("i64") if (a.type, type) == ("i1", "i64") else a
            for a, type in zip(passed, parameters, strict=True)
        ]
        assert tuple(a.type for a in passed) == parameters, f"{name} takes {parameters}"
        call = f"call {result} @{name}({', '.join(map(str, passed))})"
        if result != "void":
            return self.op(result, call)
        self.do(call)
        return self.reg(0)

    def end(self, terminator: str) -> None:
        self.do(terminator)
        self.block = None

    def module(self, result: str, parameters: Sequence[Reg]) -> str:
        """A whole module, in which this function is called `entry`."""
        lines = [
            f"{name} = private constant [{len(content) + PADDING} x i8] "
            f'c"{_escaped(content + bytes(PADDING))}", align 8'
            for content, name in self._data.items()
        ]
        lines += [called.text for called in self._called.values()]
        lines.append(f"define {result} @entry({', '.join(map(str, parameters))}) nounwind {{")
        lines += [*self._slots, *self._start.lines, "br label %b0"]
        for block in self._blocks:
            lines += [f"{block.name}:", *block.lines]
            if not block.lines or not block.lines[-1].startswith(("br ", "ret ")):
                lines.append("unreachable")
        return "\n".join([*lines, "}", *_WEIGHTS])


def _escaped(content: bytes) -> str:
    return "\\" + content.hex("\\")

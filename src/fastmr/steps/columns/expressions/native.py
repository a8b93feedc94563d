"""Compiling the function that works out a row's expressions."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import FunctionType, NoneType

from fastmr._compiled import Machine
from fastmr._core import Kind
from fastmr.compiler import operations as ops
from fastmr.compiler import source
from fastmr.compiler.builder import Builder
from fastmr.compiler.inputs import ColumnType, Inputs, Sketch
from fastmr.compiler.ir import Reg
from fastmr.compiler.memory import Packed
from fastmr.compiler.outputs import SideType
from fastmr.compiler.program import Program, Walk
from fastmr.compiler.types import NONE, Value

_HEAP = 16 << 20  # For the text that one row's expressions make.
_DOUBLE_TAG = 255
# The kinds that compiled code sees, and what stands in for a missing value. Others are integers.
_BLANKS = {
    Kind.TEXT: "",
    Kind.BOOL: False,
    Kind.FLOAT32: 0.0,
    Kind.FLOAT64: 0.0,
    Kind.NUMBER: (0, 0),
}


class _Cells(Inputs):
    """It reads an exact number as its mantissa and its scale."""

    def _number(self, cell: Reg, sketch: Sketch) -> Value:
        b, tag, mantissa = self._b, cell.read("i8").to("i64"), cell.read("i64", 1)
        b.bail_if((cell.read("i64", 8) >> 8).ne(mantissa >> 63) | tag.eq(_DOUBLE_TAG))
        return Value.tuple_of([b.integer(mantissa), b.integer(tag - 1)])


class RowProgram(Program):
    """It writes what `Evaluator.use_machine` describes."""

    def __init__(
        self, function: FunctionType, text: str, kinds: Sequence[Kind], results: Sequence[Kind]
    ) -> None:
        [definition] = ast.parse(text).body
        assert isinstance(definition, ast.FunctionDef)
        source.remember(function.__code__, definition)
        self._roots, self._kinds, self._results = [function], kinds, results
        self._cells = [ColumnType(_as_seen(kind), frozenset([NoneType])) for kind in kinds]
        super().__init__(self._write, self._roots, [])

    def _write(self, walk: Walk, row: Reg) -> None:
        b, inputs = walk.b, _Cells(walk.b, self._cells)
        cells = [inputs.read(column, row) for column in range(len(self._cells))]

        def append(answer: Value) -> Value:
            if answer.type is not NONE:
                sides = [(SideType((Kind.INDEX,)), b.integer(row))]
                for kind, result in zip(self._results, answer.items, strict=True):
                    kinds = (Kind.INT64,) * 2 if kind == Kind.NUMBER else (_as_seen(kind),)
                    sides.append((SideType((Kind.BOOL, *kinds), True), _flat(b, result, kind)))
                walk.outputs.append(sides)
            return b.none

        b.split(ops.call(b, walk.root(0), *cells), append)

    def machine(self) -> tuple[Machine, object]:
        """One for a thread, and what must outlive it."""
        width = 1 + sum(2 + (kind == Kind.NUMBER) for kind in self._results)
        machine = Machine(self.code.address, self._kinds, width, 0, lambda: None)
        frozen, state = (Packed(group, self._roots, _HEAP) for group in (self.frozen, self.state))
        machine.hold(state.heap.address, frozen.address, state.address)
        return machine, (self, frozen, state)


def _as_seen(kind: Kind) -> Kind:
    return kind if kind in _BLANKS else Kind.INT64


def _flat(b: Builder, result: Value, kind: Kind) -> Value:
    def fields(plain: Value) -> Value:
        is_present = plain.type is not NONE
        value = plain if is_present else b.constant(_BLANKS.get(kind, 0))
        return Value.tuple_of(
            [b.constant(is_present), *(value.items if kind == Kind.NUMBER else [value])]
        )

    return b.split(result, fields)

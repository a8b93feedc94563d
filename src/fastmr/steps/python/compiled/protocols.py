"""How the engine calls a mapper, a reducer and a partitioner, in native code."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from fastmr._core import Kind
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.inputs import ColumnType, word
from fastmr.compiler.ir import Reg
from fastmr.compiler.outputs import SideType
from fastmr.compiler.outside import OPENED, Object
from fastmr.compiler.places import Place
from fastmr.compiler.program import Program, Walk
from fastmr.compiler.rows import Row
from fastmr.compiler.table import attribute, function, method
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Cell,
    Named,
    Tuple,
    Unsupported,
    Value,
)
from fastmr.conf import Conf
from fastmr.errors import FastMRError
from fastmr.steps.task import Task, current_task
from fastmr.tuples import NamedTuple

# The roots of a program's places. The last is a dict for counters whose names are not constants.
FUNCTION, TASK, COUNTS = range(3)
ANYTHING = SideType((Kind.OBJECT,))


class Call(NamedTuple):
    """What a program is compiled for, apart from what its OBJECT columns hold."""

    role: str
    kinds: tuple[Kind, ...]  # Of the key's columns, and then of the value's.
    key_count: int
    as_tuples: tuple[bool, bool] = (False, False)
    names: tuple[str, ...] | None = None  # If the value is a dict of its columns.
    keys: SideType | None = None  # Of the output. None lets the code decide.
    values: SideType | None = None
    reducers: int = 0  # For a partitioner.
    parses_json: bool = False  # Whether the value is what its column's text stands for.


class StepProgram(Program):
    def __init__(
        self,
        call: Call,
        roots: Sequence[object],
        types: Sequence[ColumnType],
        varying: Collection[Place],
    ) -> None:
        self.call = call
        self.keys, self.values = call.keys, call.values
        self.deepest_yield = -1  # In how many loops.
        super().__init__(self._write, roots, types, varying)

    @property
    def is_useful(self) -> bool:
        """Whether some record that does the step's work can finish natively."""
        works = self.deepest_yield >= 0 or self.state.members or self.counters
        return self.can_finish and bool(works or not self.obstacles)

    @property
    def is_bounded(self) -> bool:
        """Whether its output grows no faster than its input, so that a batch's can be held."""
        return self.deepest_yield < 1 or self.deepest_yield + self.has_open_loops < 2

    def fits(self, call: Call) -> bool:
        chosen = call._replace(keys=call.keys or self.keys, values=call.values or self.values)
        is_free = (call.keys or not self.call.keys) and (call.values or not self.call.values)
        return bool(is_free) and chosen == self.call._replace(keys=self.keys, values=self.values)

    def _write(self, walk: Walk, row: Reg) -> None:
        b, call, self.deepest_yield = walk.b, self.call, -1
        step, columns = walk.root(FUNCTION), range(len(call.kinds))
        keys, values = columns[: call.key_count], columns[call.key_count :]
        if call.role == "mapper":
            walk.inputs.need(columns if call.names is None else keys)
        if call.role in ("reducer", "combiner"):
            group = _Values(walk, row, call)
            arguments = [group.key(b), Value(group)]
        else:
            arguments = [walk.inputs.side(keys, row, call.as_tuples[0])]
            if call.parses_json:
                from fastmr.compiler.library.json_text import loaded_object

                arguments.append(loaded_object(b, walk.inputs.side(values, row)))
            elif call.names is None:
                arguments.append(walk.inputs.side(values, row, call.as_tuples[1]))
            else:
                arguments.append(Value(Row(call.names, lambda i: walk.inputs.read(values[i], row))))
        if call.role == "partitioner":
            chosen = ops.call(b, step, *arguments, b.constant(call.reducers))
            b.split(chosen, lambda plain: self._partition(walk, plain))
        else:
            b.split(ops.call(b, step, *arguments), lambda output: self._emit_all(walk, output))

    def _partition(self, walk: Walk, chosen: Value) -> Value:
        b = walk.b
        if chosen.type not in (INT, BOOL):
            raise Unsupported(f"it returns a {chosen.type}")
        number = chosen.reg.to("i64")
        b.bail_if(~number.below(self.call.reducers))
        walk.outputs.append([(SideType((Kind.INDEX,)), b.integer(number))])
        self.deepest_yield = 0
        return b.none

    def _emit_all(self, walk: Walk, output: Value) -> Value:
        b = walk.b
        if output.type is not NONE:
            if not isinstance(output.type, ops.Iterator) and output.type.python is not list:
                raise Unsupported(f"it returns a {output.type}", "write `yield key, value`")
            ops.each(b, output, lambda pair: b.split(pair, lambda plain: self._emit(walk, plain)))
        return b.none

    def _emit(self, walk: Walk, pair: Value) -> Value:
        b = walk.b
        if not isinstance(pair.type, Tuple) or len(pair.items) != 2:
            raise Unsupported(f"it yields a {pair.type}", "write `yield key, value`")
        key, value = pair.items
        is_named = isinstance(key.type, Named) and issubclass(key.type.made, tuple)
        if is_named and (self.call.keys is None or self.call.keys.as_tuple):
            key = Value.tuple_of(key.items)  # Each of its items gets a column.
        keys, values = (b.remembered(side, lambda: Cell(b.facts)) for side in ("keys", "values"))
        if self.call.keys is None:
            b.fit(keys, key)
            self.keys = SideType.of(keys.type)
        if self.call.values is None:
            b.fit(values, value)
            items = values.type.inner if isinstance(values.type, Tuple) else [values.type]
            is_plain = all(item in (INT, FLOAT, STR) for item in items)
            self.values = (is_plain and SideType.of(values.type)) or ANYTHING
        if self.keys is None or self.values is None:
            raise Unsupported(f"it yields a {key.type} as a key")
        walk.outputs.append([(self.keys, key), (self.values, value)])
        self.deepest_yield = max(self.deepest_yield, b.depth - 1)
        return b.none


class _Values(ops.Iterator):
    """A group's values. Those of a long group come in several batches."""

    is_long = True

    def __init__(self, walk: Walk, group: Reg, call: Call) -> None:
        b, self.python = walk.b, _Values
        self._inputs, self._call = walk.inputs, call
        self._entry, self._at, self._stop = b.slot(), b.slot(), b.slot()
        self._continues = word(b, "continues").read().ne(0)
        self._is_passing = b.slot()  # Whether the batch will be dropped before the group ends.
        self._turn_to(b, group)

    def __repr__(self) -> str:
        return "reducer's values"

    def _turn_to(self, b: Builder, group: Reg) -> None:
        groups, bounds = (word(b, name).read("ptr") for name in ("groups", "bounds"))
        first, last = (groups.read("i64", 8 * group + offset) for offset in (0, 8))
        self._is_passing.write(word(b, "continues").read() > 1)
        self._entry.write(first)
        self._at.write(bounds.read("i64", 8 * first))
        self._stop.write(bounds.read("i64", 8 * last))

    def next(self, b: Builder, done: Label) -> Value:
        with b.when(b.unlikely(self._at.read() >= self._stop.read())):
            b.jump_if(~self._continues, done)
            b.jump_if(b.check(b.call("more_values", b.context)).eq(0), done)
            self._inputs.reload()
            self._turn_to(b, b.reg(0))
        at, call = self._at.read(), self._call
        self._at.write(at + 1)
        return self._side(range(call.key_count, len(call.kinds)), at, call.as_tuples[1])

    def _side(self, columns: range, row: Reg, as_tuple: bool) -> Value:
        return self._inputs.side(columns, row, as_tuple, self._is_passing.read("i1"))

    def key(self, b: Builder, has_moved: bool = False) -> Value:
        if has_moved:
            with b.loop(polls=False) as loop:
                following = self._entry.read() + 1
                end = word(b, "bounds").read("ptr").read("i64", 8 * following)
                b.jump_if(end >= self._at.read(), loop.exit)
                self._entry.write(following)
        columns = range(self._call.key_count)
        return self._side(columns, self._entry.read(), self._call.as_tuples[0])


@attribute(_Values, "key")
def _key_last_read(b: Builder, values: Value) -> Value:
    assert isinstance(values.type, _Values)
    return values.type.key(b, has_moved=True)


# The task, its counters and its conf

OPENED.add(Task)


@function(current_task)
def _current_task(b: Builder) -> Value:
    return Walk.of(b).root(TASK)


@attribute(Task, "conf")
def _conf(b: Builder, task: Value) -> Value:
    assert isinstance(task.type, Object)
    return task.type.outside.read(task.type.place.at("attribute", "conf"))


def _register_fact(name: str) -> None:
    @attribute(Task, name)
    def fact(b: Builder, task: Value) -> Value:
        assert isinstance(task.type, Object)
        return task.type.outside.read(task.type.place.at("attribute", name), varies=True)


for _name in ("input_path", "input_uri", "number", "is_map"):
    _register_fact(_name)


@method(Task, "increment")
def _increment(b: Builder, task: Value, group: Value, name: Value, by: Value | None = None) -> Any:
    walk, by = Walk.of(b), by or b.constant(1)
    assert isinstance(task.type, Object)
    if by.type not in (INT, BOOL) or task.type.content is not walk.outside.roots[TASK]:
        return NotImplemented
    if group.type is name.type is STR and group.known and name.known:
        return walk.count(f"{group.constant}/{name.constant}", by.reg.to("i64"))
    pieces = [ops.call_builtin(b, format, each) for each in (group, b.constant("/"), name)]
    whole = ops.binary(b, "add", ops.binary(b, "add", pieces[0], pieces[1]), pieces[2])
    counts = walk.root(COUNTS)
    total = ops.binary(b, "add", ops.call_method(b, counts, "get", whole, b.constant(0)), by)
    return ops.call_method(b, counts, "__setitem__", whole, total)


def _register_setting(name: str) -> None:
    @method(Conf, name)
    def setting(b: Builder, conf: Value, /, *arguments: Value, **named: Value) -> Value:
        if not all(each.known for each in (conf, *arguments, *named.values())):
            raise Unsupported("conf is read natively only with constant names and defaults")
        try:
            given = {key: each.constant for key, each in named.items()}
            found = getattr(conf.constant, name)(*(each.constant for each in arguments), **given)
        except KeyError:
            b.throw(KeyError)
        except (FastMRError, TypeError):
            b.bail()
        return b.constant(found)


for _name in ("get", "__getitem__", "__contains__", "integer", "number", "flag"):
    _register_setting(_name)

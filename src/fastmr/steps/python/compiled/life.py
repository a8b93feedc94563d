"""One life of a compiled step: handing records, and state, between native code and CPython."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from fastmr._compiled import Machine
from fastmr._core import Collector, Column
from fastmr.compiler.builder import Obstacle
from fastmr.compiler.inputs import types_of
from fastmr.compiler.memory import Packed
from fastmr.compiler.outputs import SideType
from fastmr.records.shape import Records
from fastmr.steps.python.compiled.programs import Programs, line_of, widened_types
from fastmr.steps.python.compiled.protocols import Call, StepProgram
from fastmr.steps.python.compiled.verdicts import Verdict
from fastmr.steps.python.functions import StepRun
from fastmr.steps.task import Task
from fastmr.thresholds import THRESHOLDS

# Costs are counted in records that CPython could have run instead.
_BAIL_COST = 40
_LATER_BAIL_COST = 2  # Of one that is put off, and run together with others.
_BYTES_PACKED_FOR_A_RECORD = 64
_FIRST_CREDIT = 1024 * _BAIL_COST
_SHORTEST_REST, _LONGEST_REST = 2048, 1 << 17
_REST_FOR_A_COST = 32  # So trying native code again wastes at most a thirty-second of the time.
_FIRST_LOOK = 512  # After this many bails, see whether new types of value are their cause.
_GARBAGE_FOR_EACH_BYTE = 12

Interpret = Callable[[int, int], Iterator[Records]]
Merge = Callable[[Records, Sequence[int]], Iterator[Records]]


class Life:
    """Native code earns credit for each record, and pays for each bail. In debt, it rests."""

    def __init__(self, programs: Programs, function: object, run: StepRun, task: Task) -> None:
        self.run, self.function = run, function
        self.program: StepProgram | None = None
        self.machine: Machine | None = None
        self.compiled = self.interpreted = 0  # Records, or groups.
        self.programs, self.task = programs, task
        self._counts: dict[str, int] = {}
        self._roots = (function, task, self._counts)
        self._frozen: Packed | None = None
        self._state: Packed | None = None  # If there is one, it is newer than Python's own.
        self._is_current = False  # Whether CPython cannot have changed what the code relies on.
        self._bails, self._next_look = 0, _FIRST_LOOK
        self._problem: Obstacle | None = None
        self._credit, self._rest, self._next_rest = _FIRST_CREDIT, 0, _SHORTEST_REST
        self._rested_items, self._cost_of_item = 0, 0.0  # Of the state, when the rest began.

    @property
    def is_steady(self) -> bool:
        """Whether nearly all records are native, and none can yield more than its size suggests."""
        program = self.program
        is_bounded = program is not None and program.is_bounded
        return is_bounded and self.compiled > 16 * self.interpreted

    def records(
        self,
        call: Call,
        columns: Sequence[Column],
        row: int,
        stop: int,
        interpret: Interpret,
        prepare: Callable[[Machine], None] = lambda machine: None,
        first_row: Callable[[int], int] = int,
        merge: Merge | None = None,
    ) -> Iterator[Records]:
        """The output of the records from `row` to `stop`, of which `interpret` runs some.

        `first_row` finds a record in the last of the columns. `merge` can run bails later.
        """
        while row < stop:
            if not self._rest and (machine := self.enter(call, columns)):
                prepare(machine)
                if merge and self._can_put_off():
                    yield from self._go_past_bails(machine, columns, row, stop, merge)
                    row = machine.row
                    continue
                bailed = self.go(machine, row, stop)
                row = machine.row
                if not bailed:
                    if self.run.emitter.count:
                        yield self.run.take()
                    continue
                self._pay(columns, first_row(row))
            count = min(max(self._rest, 1), stop - row)
            self.leave(count)
            yield from interpret(row, row + count)
            if not self._rest:
                self._rest_for_growth()
            row += count

    def _can_put_off(self) -> bool:
        has_state = bool(self.program and self.program.state.members)
        is_decided = self.run.emitter.keys.kinds is not None
        return is_decided and not has_state and self.programs.is_pure(self.function)

    def _go_past_bails(
        self, machine: Machine, columns: Sequence[Column], row: int, stop: int, merge: Merge
    ) -> Iterator[Records]:
        emitter = self.run.emitter
        self.write_to_emitter(machine)
        bails = machine.run_past_bails(row, stop)
        count = len(bails) // 2
        self._take_in(machine, machine.row - row - count)
        if bails:
            self.leave(count)
            yield from merge(self.run.take(), bails)
            self._pay(columns, bails[0], count, _LATER_BAIL_COST)
        elif emitter.count:
            yield self.run.take()

    def _take_in(self, machine: Machine, finished: int) -> None:
        self.run.emitter.count = machine.count
        self.run.emitter.values.saw_foreign |= machine.is_foreign
        self.compiled += finished
        self._credit += finished

    def enter(self, call: Call, columns: Sequence[Column]) -> Machine | None:
        """Make ready to run natively, if that can be done."""
        emitter, program = self.run.emitter, self.program
        call = call._replace(keys=side_type(emitter.keys), values=side_type(emitter.values))
        if program and self._state and self._is_littered(self._state):
            self.leave(0)
        if program and not (
            program.fits(call) and (self._is_current or not program.changed_places(self._roots))
        ):
            self._drop()
        self.program = self.program or self.programs.find(call, self._roots, columns)
        for _ in range(2):
            if self.program is None or not self.programs.is_ready(self.program):
                break
            try:
                machine = self._machine(self.program)
            except ValueError as error:  # What it holds has changed its type, or is too large.
                program = self.program
                self._problem = Obstacle(
                    line_of(self.function), f"what it keeps does not fit: {error}"
                )
                self._drop()
                self.program = self.programs.find(call, self._roots, columns, program)
                continue
            machine.read(columns)
            self._problem = None
            return machine
        if self.programs.insists and not self.compiled:
            raise self.verdict().as_error()
        self._start_resting(0)
        return None

    def _machine(self, program: StepProgram) -> Machine:
        if self._frozen is None or not self._is_current:
            self._frozen = self.programs.frozen(program, self._roots)
        if self._state is None:
            self._state = Packed(program.state, self._roots, self.programs.memory)
        if self.machine is None:
            width = sum(len(side.kinds) for side in (program.keys, program.values) if side)
            self.machine = Machine(
                program.code.address, program.call.kinds, width, len(program.counters),
                self.task.stop_if_cancelled, program.needed,
            )  # fmt: skip
        self.machine.hold(self._state.heap.address, self._frozen.address, self._state.address)
        self._is_current = True
        return self.machine

    def go_with_room(self, machine: Machine, memory: int) -> bool:
        """Run one record whose heap may grow to `memory` bytes, and return whether it bailed."""
        assert self._state and self.program
        heap = self._state.heap
        heap.set_limit(max(memory, self.programs.memory))
        bailed = self.go(machine, 0, 1)
        heap.set_limit(self.programs.memory)
        if not self.program.state.members:  # Nothing in the heap is still wanted.
            self._state = None
        return bailed

    def _is_littered(self, state: Packed) -> bool:
        """Copying the state out and in again is how its garbage is collected."""
        assert self.program is not None
        most = max(THRESHOLDS.least_garbage_bytes, _GARBAGE_FOR_EACH_BYTE * state.size)
        return self.program.keeps_heap and state.heap.used > most

    def go(self, machine: Machine, row: int, stop: int) -> bool:
        """Run natively, and return whether a record bailed."""
        emitter, program = self.run.emitter, self.program
        assert program is not None
        is_undecided = emitter.keys.kinds is None
        if is_undecided and program.keys:
            emitter.keys.assume(program.keys.kinds, program.keys.as_tuple)
        self.write_to_emitter(machine)
        bailed = machine.run(row, stop)
        self._take_in(machine, machine.row - row)
        if is_undecided and not emitter.count:  # The first key is still to come, and decides.
            emitter.keys.assume(None, False)
        return bailed

    def write_to_emitter(self, machine: Machine) -> None:
        emitter = self.run.emitter
        machine.write_to([*(emitter.keys.columns or ()), *emitter.values.columns], emitter.count)

    def _pay(
        self, columns: Sequence[Column], row: int, count: int = 1, each: int = _BAIL_COST
    ) -> None:
        """For some bails, the first of which was at `row`."""
        program, state, frozen = self.program, self._state, self._frozen
        assert program and state and frozen
        packed = state.heap.used if program.state.members else 0
        if program.frozen.members and not self.programs.is_pure(self.function):
            packed += frozen.size
        cost = each + packed // _BYTES_PACKED_FOR_A_RECORD
        self._credit = min(self._credit, _FIRST_CREDIT + 8 * cost) - cost * count
        self._bails += count
        if self._credit < 0:
            self._start_resting(cost)
            self.leave(0)
            self._rested_items = program.state.count_items(self._roots)
            self._cost_of_item = cost / max(self._rested_items, 1)
        if self._rest or self._bails >= self._next_look:
            self._next_look = 2 * self._bails
            self.widen(columns, row)

    def widen(self, columns: Sequence[Column], row: int) -> None:
        """Compile again if the values from `row` on are of types that the code does not expect."""
        program = self.program
        assert program is not None
        if widened_types(program.types, types_of(columns, row)) != program.types:
            self._drop()
            self.program = self.programs.find(program.call, self._roots, columns, program, row)

    def _start_resting(self, cost: int) -> None:
        self._rest, self._credit = max(self._next_rest, _REST_FOR_A_COST * cost), 4 * _BAIL_COST
        self._next_rest = min(2 * self._next_rest, _LONGEST_REST)

    def _rest_for_growth(self) -> None:
        """A state that has grown during a rest is dearer to copy, and so needs a longer one."""
        if self.program and self._rested_items:
            items = self.program.state.count_items(self._roots)
            more = _REST_FOR_A_COST * self._cost_of_item * (items - self._rested_items)
            self._rest = int(more) if more > _SHORTEST_REST else 0
            self._rested_items = items if self._rest else 0

    def leave(self, count: int) -> None:
        """Make ready for CPython to run `count` records."""
        self.interpreted += count
        self._rest = max(self._rest - count, 0)
        if self._state and self.program and self.program.state.members:
            self._state.unpack()
            self._state = None
        self._is_current &= self.programs.is_pure(self.function)

    def _drop(self) -> None:
        self.leave(0)
        if self.machine and self.program:
            for i, total in self.machine.take_counters().items():
                self.task.tally.count(self.program.counters[i], total)
        self.program = self.machine = self._state = self._frozen = None

    def close(self) -> None:
        if self.interpreted > self.compiled and self.interpreted > _FIRST_LOOK:
            self.task.tally.count(self.verdict().as_note(), 1)
        self._drop()
        for name, total in self._counts.items():
            self.task.tally.count(name, total)
        self._counts.clear()

    def verdict(self) -> Verdict:
        program, whole = self.program, self.programs.refusal or self._problem
        obstacles = [whole] if whole else program.obstacles if program else []
        return Verdict.of(self.run.role, self.function)._replace(
            is_compiled=bool(program and program.is_useful and not whole),
            obstacles=tuple(obstacles),
            sampled=self.compiled + self.interpreted,
            fell_back=self.interpreted,
        )


def side_type(collector: Collector) -> SideType | None:
    kinds = collector.kinds
    return SideType(kinds, collector.as_tuple, collector.inferred) if kinds else None

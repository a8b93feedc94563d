"""Typed values and control flow on top of plain LLVM code.

Variables live in registers. Where ways meet, each variable gets the type that holds what every way
brings, and the conversion is added to the end of each way, which is left open until then.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from fastmr.compiler.ir import Block, Dead, Reg
from fastmr.compiler.types import (
    NEVER,
    UNKNOWN,
    Cell,
    Container,
    Facts,
    Type,
    Unsupported,
    Value,
    join,
)
from fastmr.compiler.values import UNBOUND, TypedCode
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.compiler.tidying import Tidying

T = TypeVar("T")
# A scope and a name. While a scope exists, so does its variable with the name "".
Key: TypeAlias = tuple[Hashable, str]

BAIL, RAISES = -1, -2  # What a helper returns instead of a result.
_TURNS_BETWEEN_POLLS = 1 << 20
_BROUGHT: Key = (None, "")


class Line(NamedTuple):
    file: str
    number: int


class Obstacle(NamedTuple):
    """Code that only CPython can run."""

    line: Line | None
    reason: str
    hint: str | None = None


class Label:
    """A place to jump forward to. Each way there brings its variables, and perhaps a value."""

    def __init__(self) -> None:
        self.ways: list[tuple[Block, dict[Key, Value]]] = []


class Loop(NamedTuple):
    next: Label
    exit: Label


class Handler(NamedTuple):
    """An `except` clause. With no label, what it catches makes the record bail."""

    catches: tuple[type[BaseException], ...]
    label: Label | None


class Variable:
    """A variable of the compiler's own. Like a user's, its type may change from turn to turn."""

    def __init__(self, b: Builder, value: Value) -> None:
        self._b, self._key = b, (b.site("variable"), "")
        self.set(value)

    def get(self) -> Value:
        return self._b.variables[self._key]

    def set(self, value: Value) -> None:
        self._b.variables[self._key] = value


class Builder(TypedCode):
    def __init__(self, facts: Facts, owner: object = None) -> None:
        super().__init__()
        self.facts, self.owner = facts, owner
        self.depth = 0  # Of loops.
        self.has_open_loops = False  # Whether a loop may turn more often than there are items.
        self.heap = Reg(self, "ptr", "%heap")
        self.context = Reg(self, "ptr", "%context")  # Belongs to whatever runs the code.
        self.variables: dict[Key, Value] = {}
        self.handlers: tuple[Handler, ...] = ()  # The innermost is first.
        self.position: Hashable = ()  # The same for the same code in every walk.
        self.line: Line | None = None
        self.calling: tuple[object, ...] = ()  # The functions that are being written out.
        self.obstacles: list[Obstacle] = []
        self.tidying: tuple[Tidying, ...] = ()  # Of the long loops around the code.
        self.hints: dict[Hashable, Any] = {}  # About registers. Nothing may rely on them.
        self.input_lines: set[str] = set()  # Addresses in a block that cannot change in this call.
        self.bail_block = self.new_block()
        self._sites = Counter[Hashable]()
        self._guesses = 0
        self._fuel = self.slot()
        self._fuel.write(_TURNS_BETWEEN_POLLS)

    def variable(self, value: Value) -> Variable:
        return Variable(self, value)

    def load(self, type: Type, address: Reg) -> Value:
        if type is NEVER:  # Either the container is empty, or there will be another walk.
            self.bail()
        return Value(type, [address.read(part, 8 * i) for i, part in enumerate(type.parts)])

    def store(self, address: Reg, value: Value) -> None:
        for i, part in enumerate(value.parts):
            address.write(part, 8 * i)

    # What is learnt from walk to walk

    def site(self, purpose: str) -> Hashable:
        """A name for this point of the code, which the next walk will give it too."""
        point = self.position, purpose
        self._sites[point] += 1
        return self.remembered((*point, self._sites[point]), object)  # It is quick to hash.

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.facts.known:
            self.facts.known[key] = make()
        found: T = self.facts.known[key]
        return found

    def cell(self) -> Cell:
        """The cell for the items of a container that is made here."""
        return self.remembered(self.site("cell"), lambda: Cell(self.facts))

    def fit(self, cell: Cell, value: Value) -> Value:
        """Widen `cell` to hold `value`, and give the value in the form in which it is stored."""
        if not value.type.is_storable:
            raise Unsupported(f"a {value.type} cannot be stored in native code")
        cell.widen(value.type)
        return self.convert(value, cell.type)

    def mutates(self, container: Value) -> None:
        assert isinstance(container.type, Container)
        container.type.cells[0].mark_mutated()
        for turn in self.tidying:
            if not any(container is each for each in turn.fresh):
                turn.keep()

    # Leaving the usual way

    def bail(self) -> Any:
        """Leave this record to CPython."""
        self.end(f"br label %{self.bail_block.name}")
        raise Dead

    def bail_if(self, condition: Reg) -> None:
        if condition.truth:
            self.bail()
        if condition.truth is None:
            on = self.new_block()
            self.end_in_branch(self.unlikely(condition), self.bail_block, on)
            self.block = on

    def _handler_of(self, error: type[BaseException]) -> Label | None:
        return next((h.label for h in self.handlers if issubclass(error, h.catches)), None)

    def throw(self, error: type[BaseException]) -> Any:
        """CPython would certainly raise exactly this class here."""
        handler = self._handler_of(error)
        if handler is None:
            self.bail()
        else:
            self.jump(handler)
        raise Dead

    def raise_if(self, condition: Reg, error: type[BaseException]) -> None:
        handler = self._handler_of(error)
        if handler is None:
            self.bail_if(condition)
        else:
            self.jump_if(self.unlikely(condition), handler)

    def check(self, status: Reg, error: type[BaseException] | None = None) -> Reg:
        """Act on a helper's result: RAISES stands for `error`, and any other below 0 for a bail."""
        if error is not None and self._handler_of(error):
            self.raise_if(status.eq(RAISES), error)
        self.bail_if(status < 0)
        return status

    @contextmanager
    def way(self) -> Iterator[None]:
        """Code that may turn out never to finish. If so, `block` is None afterwards."""
        before = self.position, self.handlers, self.calling, self.line, self.depth
        tidying = self.tidying
        try:
            yield
        except Unsupported as problem:
            if self.block is not None:
                if not self._guesses:
                    self.obstacles.append(Obstacle(self.line, problem.reason, problem.hint))
                self.end(f"br label %{self.bail_block.name}")
        except Dead:
            assert self.block is None
        finally:
            self.position, self.handlers, self.calling, self.line, self.depth = before
            self.tidying = tidying

    # Branches and loops

    def label(self) -> Label:
        return Label()

    def jump(self, label: Label, value: Value | None = None) -> None:
        if self.block is not None:
            label.ways.append((self.block, {**self.variables, _BROUGHT: value or self.none}))
            self.block = None

    def branch(self, condition: Reg, yes: Label, no: Label) -> None:
        if condition.truth is not None:
            self.jump(yes if condition.truth else no)
            return
        first, second = self.new_block(), self.new_block()
        self.end_in_branch(condition, first, second)
        for self.block, label in (first, yes), (second, no):
            self.jump(label)

    def jump_if(self, condition: Reg, label: Label) -> None:
        on = Label()
        self.branch(condition, label, on)
        self.place(on)

    def place(self, label: Label) -> Value:
        """Go on from `label`, and give the value that was brought there."""
        self.jump(label)
        ways, label.ways = label.ways, []
        if not ways:
            raise Dead
        if len(ways) == 1:
            self.block, self.variables = ways[0]
            return self.variables.pop(_BROUGHT)
        meeting, merged = self.new_block(), dict[Key, Value]()
        brought_by = [variables for _, variables in ways]
        for variables in brought_by:
            merged |= variables
        keys = list(merged)
        columns = [list(map(variables.get, keys, repeat(UNBOUND))) for variables in brought_by]
        for key, values in zip(keys, zip(*columns, strict=True), strict=True):
            is_same = values.count(values[0]) == len(values)
            if is_same and values[0] is not UNBOUND:
                continue
            if any((key[0], "") not in variables for variables in brought_by):
                del merged[key]
            elif not is_same:
                wide = reduce(join, [value.type for value in values])
                brought = []
                for (self.block, _), value in zip(ways, values, strict=True):
                    brought.append((self.block, self.convert(value, wide)))
                merged[key] = Value(wide, map(self.new_reg, wide.parts))
                meeting.lines += _phis(merged[key], brought)
        for self.block, _ in ways:
            self.end(f"br label %{meeting.name}")
        self.block, self.variables = meeting, merged
        return merged.pop(_BROUGHT)

    @contextmanager
    def when(self, condition: Reg) -> Iterator[None]:
        yes, after = Label(), Label()
        self.branch(condition, yes, after)
        if yes.ways:
            self.place(yes)
        with self.way():
            yield
        self.place(after)

    def choose(self, condition: Reg, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        labels, after = (Label(), Label()), Label()
        self.branch(condition, *labels)
        for label, make in zip(labels, (yes, no), strict=True):
            with self.way():
                self.place(label)
                self.jump(after, make())
        return self.place(after)

    def split(self, value: Value, use: Callable[[Value], Value]) -> Value:
        """Call `use` for each plain type that `value` may have, and merge the results."""
        if value.type is UNKNOWN:
            raise Unsupported(f"this is a {UNKNOWN}")
        cases = value.type.cases(self, value)
        if cases is None:
            return use(value)
        after, listed, problems = Label(), list(cases), []
        self._guesses += 1  # That one case cannot be compiled does not mean that it occurs.
        for is_it, get in listed:
            this, other = Label(), Label()
            self.branch(is_it, this, other)
            with self.way():
                self.place(this)
                try:
                    self.jump(after, self.split(get(), use))
                except Unsupported as problem:
                    problems.append(Obstacle(self.line, problem.reason, problem.hint))
                    raise
            if not other.ways:
                break
            self.place(other)
        self._guesses -= 1
        if len(problems) == len(listed) and not self._guesses:
            self.obstacles.append(problems[-1])
        with self.way():
            self.bail()
        return self.place(after)

    @contextmanager
    def loop(self, polls: bool = True) -> Iterator[Loop]:
        """The body repeats until it jumps to the loop's `exit`."""
        # The variables that turns change, and their types, as far as earlier walks have seen.
        carried: dict[Key, Type] = self.remembered(self.site("loop"), dict)
        for key, type in carried.items():
            carried[key] = join(type, self.variables.get(key, UNBOUND).type)
        heads = {key: Value(t, map(self.new_reg, t.parts)) for key, t in carried.items()}
        head, first, loop = self.new_block(), self.new_block(), Loop(Label(), Label())
        before, ways = self.variables, [self._bring(heads, head)]
        self.block, self.variables = first, before | heads
        at_head = dict(self.variables)
        with self.way():
            self.depth += 1
            yield loop
        with self.way():
            self.place(loop.next)
            if polls:
                self._poll()
            fits = True
            for key in at_head | self.variables:
                old, new = at_head.get(key, UNBOUND), self.variables.get(key, UNBOUND)
                if new is old or (key[0], "") not in at_head:
                    continue
                wide = join(old.type, new.type)
                if wide != carried.get(key) and (wide, old.type) != (UNKNOWN, UNKNOWN):
                    carried[key], self.facts.changed, fits = wide, True, False
            if not fits:
                self.bail()
            ways.append(self._bring(heads, head))
        for key, value in heads.items():
            head.lines += _phis(value, [(block, values[key]) for block, values in ways])
        head.lines.append(f"br label %{first.name}")
        self.place(loop.exit)

    def _bring(self, heads: dict[Key, Value], to: Block) -> tuple[Block, dict[Key, Value]]:
        values = {
            key: self.convert(self.variables.get(key, UNBOUND), head.type)
            for key, head in heads.items()
        }
        block = self.block
        self.end(f"br label %{to.name}")
        assert block is not None
        return block, values

    def _poll(self) -> None:
        """Now and then, let Ctrl-C or a failure elsewhere stop even an endless loop."""
        left = self._fuel.read() - 1
        self._fuel.write(left)
        poll, on = self.new_block(), self.new_block()
        self.end_in_branch(self.unlikely(left.eq(0)), poll, on)
        self.block = poll
        self._fuel.write(_TURNS_BETWEEN_POLLS)
        self.check(self.call("poll_for_stop", self.context))
        self.end(f"br label %{on.name}")
        self.block = on


def _phis(merged: Value, brought: Sequence[tuple[Block, Value]]) -> list[str]:
    return [
        f"{part.text} = phi {part.type} "
        + ", ".join(f"[{value.parts[i].text}, %{block.name}]" for block, value in brought)
        for i, part in enumerate(merged.parts)
    ]

# The loops that call users' functions for each record or key, and collect what they yield.
cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF
from libc.stdint cimport int64_t

from fastmr._kernels.bits cimport likely, unlikely

cdef extern from "Python.h":
    bint is_generator "PyGen_CheckExact"(object)
    int PYGEN_NEXT
    int resume_iterator "PyIter_Send"(object, object, PyObject**) except -1

cdef enum:
    FULL_RECORDS = 1 << 14
    FULL_BYTES = 1 << 19

cdef object NO_MORE_PAIRS = object()


class BadOutput(Exception):
    """A step gave something that is not a record. The arguments are what it was, and a hint."""


@cython.final
@cython.no_gc
cdef class Fields:
    cdef tuple columns, names, zones
    cdef Column only
    cdef bint as_tuple

    def __init__(self, columns, bint as_tuple=False, names=None, zones=()):
        self.columns, self.as_tuple = tuple(columns), as_tuple or len(columns) > 1
        self.names = None if names is None else tuple(names)
        self.zones = tuple(zones) if any(zones) else None
        common_length(self.columns)
        if len(self.columns) == 1 and not self.as_tuple and names is None and self.zones is None:
            self.only = self.columns[0]

    def __getitem__(self, int64_t row):
        if self.columns and not 0 <= row < len(self.columns[0]):
            raise IndexError(row)
        return self.at(row)

    cdef int require(self, int64_t rows) except -1:
        if self.columns and len(self.columns[0]) != rows:
            raise ValueError(f"expected {rows} rows")
        return 0

    cdef inline object at(self, int64_t row):
        cdef int64_t i
        if likely(self.only is not None):
            return object_at(self.only, row)
        if unlikely(self.zones is not None):
            return self._in_zones(row)
        if self.names is not None:
            return {self.names[i]: object_at(<Column>self.columns[i], row)
                    for i in range(len(self.columns))}
        if not self.as_tuple:
            return None
        return tuple([object_at(<Column>column, row) for column in self.columns])

    cdef object _in_zones(self, int64_t row):
        cdef list values = []
        for column, zone in zip(self.columns, self.zones):
            value = object_at(<Column>column, row)
            values.append(value if zone is None or value is None else value.astimezone(zone))
        if self.names is not None:
            return dict(zip(self.names, values))
        return tuple(values) if self.as_tuple else values[0]


@cython.final
cdef class Collector:
    cdef str side
    cdef readonly tuple kinds, zones
    cdef readonly bint as_tuple, inferred
    cdef public bint saw_foreign
    cdef tuple nullable  # The fields in which None is a missing value.
    cdef readonly list columns
    cdef Column only  # None if the side is a tuple, or its kind is not known yet

    def __init__(self, str side, kinds=None, bint as_tuple=False, bint inferred=False,
                 nullable=()):
        self.nullable = tuple(nullable)
        self.side, self.inferred = side, inferred or kinds is None
        self.assume(kinds, as_tuple)

    def assume(self, kinds, bint as_tuple):
        self.kinds, self.as_tuple = None if kinds is None else tuple(kinds), as_tuple
        self.columns = self.only = None
        self._take()

    cdef list _take(self):
        taken = self.columns
        if self.kinds is not None:
            self.columns = [new_column(kind, 64) for kind in self.kinds]
            self.only = None if self.as_tuple else self.columns[0]
        return taken

    cdef int _infer(self, object value) except -1:
        self.as_tuple = isinstance(value, tuple)
        kinds = tuple([kind_of(field) for field in (value if self.as_tuple else (value,))])
        if not kinds or OBJECT in kinds:
            raise BadOutput(f"yielded the {self.side} {value!r:.80}, which cannot be sorted",
                            "a key is a str, bytes, int, float, Decimal, bool, date, datetime "
                            "or None, or a flat tuple of them")
        self.zones = tuple([getattr(field, "tzinfo", None)
                            for field in (value if self.as_tuple else (value,))])
        self.assume(kinds, self.as_tuple)
        return 0

    cdef inline int _push_field(self, int64_t field, object value) except -1:
        cdef Column column = self.columns[field]
        if unlikely(value is None) and field in self.nullable:
            return column.push_missing()
        if unlikely(column.kind >= FLOAT64 and self.inferred and column.kind != (
                FLOAT64 if type(value) is float else kind_of(value))):
            raise TypeError(f"it is of type {type(value).__name__}")
        self.saw_foreign |= push_object(column, value)
        return 0

    cdef inline int push(self, object value) except -1:
        cdef int64_t i
        if unlikely(self.kinds is None):
            self._infer(value)
        if likely(not self.as_tuple):
            return self._push_field(0, value)
        if not isinstance(value, tuple) or len(value) != len(self.columns):
            raise TypeError(f"it is not a tuple of {len(self.columns)}")
        for i in range(len(self.columns)):
            self._push_field(i, value[i])
        return 0

    cdef int64_t nbytes(self) noexcept:
        cdef int64_t size = 0
        for column in self.columns:
            size += (<Column>column).value_bytes(0, (<Column>column).length)
        return size


@cython.final
cdef class Emitter:
    cdef readonly Collector keys, values
    cdef public int64_t count
    cdef readonly int64_t row  # of the input, or the reducer's key: for saying where a fault lay
    cdef readonly object key

    def __init__(self, Collector keys not None, Collector values not None):
        self.keys, self.values = keys, values

    def take(self):
        count, self.count = self.count, 0
        return self.keys._take(), self.values._take(), count

    cdef inline bint emit(self, object pair) except -1:
        """Return whether enough has gathered to pass it on."""
        if unlikely(type(pair) is not tuple or len(<tuple>pair) != 2):
            pair = _as_pair(pair)
        if not (self.keys.only is not None and push_usual(self.keys.only, (<tuple>pair)[0])):
            self._push(self.keys, (<tuple>pair)[0])
        if not (self.values.only is not None and push_usual(self.values.only, (<tuple>pair)[1])):
            self._push(self.values, (<tuple>pair)[1])
        self.count += 1
        return self.count & 15 == 0 and (
            self.count >= FULL_RECORDS or self.keys.nbytes() + self.values.nbytes() >= FULL_BYTES)

    cdef int _push(self, Collector side, object value) except -1:
        try:
            return side.push(value)
        except (TypeError, OverflowError, UnicodeEncodeError) as error:
            raise self._refusal(side, value, error) from None

    cdef object _refusal(self, Collector side, object value, object error):
        what = f"yielded the {side.side} {value!r:.80}"
        if isinstance(error, UnicodeEncodeError) or side.kinds == (OBJECT,):
            return BadOutput(f"{what}, which cannot be stored: {error}",
                             "yield text, numbers, tuples or other picklable values")
        if isinstance(error, OverflowError):
            return BadOutput(f"{what}, which is too large for its type",
                             "yield it as a str or a Decimal, or declare a wider type")
        if side.inferred:
            return BadOutput(f"{what}, unlike the keys before it: {error}",
                             "keys of mixed types have no order: convert them all, say with str()")
        return BadOutput(f"{what}, which is not of the declared type: {error}",
                         "convert it, or change map_types or output_types")

    def emit_all(self, output):
        for pair in _pairs_in(output):
            if self.emit(pair):
                yield

    def map_rows(self, function, Fields keys not None, Fields values not None, int64_t rows,
                 int64_t start=0, stop=None):
        cdef int64_t row
        keys.require(rows)
        values.require(rows)
        for row in range(max(start, 0), rows if stop is None else min(<int64_t>stop, rows)):
            self.row = row
            pairs = _pairs_in(function(keys.at(row), values.at(row)))
            while (pair := _next_pair(pairs)) is not NO_MORE_PAIRS:
                if unlikely(self.emit(pair)):
                    yield

    def reduce_groups(self, function, batches):
        cdef _Groups groups = _Groups(batches)
        cdef Values values
        groups.advance()
        while groups.names is not None:
            values = Values.__new__(Values)
            values.groups, values.keys, values.entry = groups, groups.keys, groups.entry
            self.key = groups.keys.at(groups.entry)
            pairs = _pairs_in(function(self.key, values))
            while (pair := _next_pair(pairs)) is not NO_MORE_PAIRS:
                if unlikely(self.emit(pair)):
                    yield
            if groups.failure is not None:  # The reducer caught it, but records were lost.
                raise groups.failure
            if values.groups is not None:
                values.groups, values.abandoned = None, True
                while groups.advance():
                    pass


cdef tuple _as_pair(object pair):
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise BadOutput(f"yielded {pair!r:.80}, which is not a (key, value) pair",
                        "yield key, value; put several values in a tuple, and None for a side "
                        "that is not wanted")
    return tuple(pair)


cdef inline object _pairs_in(object output):
    return output if likely(is_generator(output)) else _other_pairs(output)


cdef object _other_pairs(object output):
    if output is None:
        return iter(())
    if isinstance(output, (str, bytes, tuple, dict)) or not hasattr(output, "__iter__"):
        raise _returned_instead(output)
    return iter(output)


cdef inline object _next_pair(object pairs):
    """Unlike a `for` loop, it sees a pair that a generator returns, which would be lost."""
    cdef PyObject* result
    cdef bint yielded = resume_iterator(pairs, None, &result) == PYGEN_NEXT
    output = <object>result
    Py_DECREF(output)
    if unlikely(not yielded and output is not None):
        raise _returned_instead(output)
    return output if yielded else NO_MORE_PAIRS


cdef object _returned_instead(object output):
    return BadOutput(f"returned {output!r:.80} instead of yielding pairs",
                     "write `yield key, value` in place of `return`")


@cython.final
cdef class _Groups:
    """Walks the keys of a stream of batches, and says whether each is in the last one's group."""
    cdef object batches, failure
    cdef Column names, bounds
    cdef Fields keys, values
    cdef int64_t entry, row, stop

    def __cinit__(self, batches):
        self.batches = iter(batches)

    cdef bint advance(self) except -1:
        cdef Column before = self.names
        cdef int64_t entry_before = self.entry
        self.entry += 1
        while self.names is None or self.entry >= self.names.length:
            try:
                following = next(self.batches, None)
            except BaseException as error:
                self.failure = error
                raise
            if following is None:
                self.names = None
                return False
            self.names, self.keys, self.bounds, self.values = following
            self.keys.require(self.names.length)
            self.values.require(self.bounds[self.names.length])
            self.entry = 0
        self.row = (<int64_t*>self.bounds.data)[self.entry]
        self.stop = (<int64_t*>self.bounds.data)[self.entry + 1]
        return before is not None and same_value(before, entry_before, self.names, self.entry)


@cython.final
cdef class Values:
    cdef _Groups groups
    cdef Fields keys
    cdef int64_t entry
    cdef bint abandoned

    def __init__(self):
        raise TypeError("only the engine makes a reducer's values")

    @classmethod
    def __class_getitem__(cls, item):
        return cls

    @property
    def key(self):
        return self.keys.at(self.entry)

    def __iter__(self):
        return self

    def __next__(self):
        cdef _Groups groups = self.groups
        if unlikely(groups is None):
            if self.abandoned:
                raise BadOutput("read a key's values after it had moved on to another key",
                                "keep list(values) instead of values")
            raise StopIteration
        if unlikely(groups.row == groups.stop):
            if not groups.advance():
                self.groups = None
                raise StopIteration
            self.keys, self.entry = groups.keys, groups.entry
        groups.row += 1
        return groups.values.at(groups.row - 1)

"""The reducer lab's loops over distinct keys. Their contracts are in _loads.pyi."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport max_element, min_element, nth_element, sort
from libcpp.pair cimport pair
from libcpp.queue cimport priority_queue
from libcpp.vector cimport vector

from array import array

cdef extern from "<string_view>" nogil:
    """
    static inline size_t hash_bytes(const uint8_t* key, int64_t size) {
        return std::hash<std::string_view>()({(const char*)key, (size_t)size});
    }
    """
    size_t hash_bytes(const uint8_t* key, int64_t size)
    int count_leading_zeros "__builtin_clzll"(uint64_t)

cdef enum:
    CELL = 3  # Numbers in a cell: keys, records, bytes.
    STRIDE = 8
    RESTARTS = 8
    BAND_BITS = 4  # Key sizes within a sixteenth of each other share a band.

ctypedef pair[double, uint32_t] Ranked


cdef object _zeros(str code, int64_t count):
    return array(code, [0]) * count


cdef int _require_lengths(int64_t expected, int64_t found) except -1:
    if expected != found:
        raise ValueError(f"expected {expected} numbers, got {found}")
    return 0


def add_sizes(const uint32_t[::1] key_sizes not None, const uint32_t[::1] value_sizes not None):
    _require_lengths(key_sizes.shape[0], value_sizes.shape[0])
    result = _zeros("q", key_sizes.shape[0])
    cdef int64_t[::1] sizes = result
    cdef int64_t row
    for row in range(sizes.shape[0]):
        sizes[row] = <int64_t>key_sizes[row] + value_sizes[row]
    return result


def multiply_sizes(const uint32_t[::1] key_sizes not None, int64_t value_size,
                   const int64_t[::1] records not None):
    _require_lengths(key_sizes.shape[0], records.shape[0])
    result = _zeros("q", key_sizes.shape[0])
    cdef int64_t[::1] sizes = result
    cdef int64_t key
    for key in range(sizes.shape[0]):
        sizes[key] = (key_sizes[key] + value_size) * records[key]
    return result


def add_overheads(const int64_t[::1] sizes not None, int64_t overhead,
                  const int64_t[::1] records not None):
    _require_lengths(sizes.shape[0], records.shape[0])
    result = _zeros("q", sizes.shape[0])
    cdef int64_t[::1] totals = result
    cdef int64_t key
    with nogil:
        for key in range(totals.shape[0]):
            totals[key] = sizes[key] + overhead * records[key]
    return result


cdef inline int64_t* _cell_of(int64_t* cells, uint32_t hashed, uint64_t modulus,
                              uint64_t reciprocal, int shift) noexcept nogil:
    # Multiplying by a rounded-up reciprocal divides any 31-bit number exactly, and far sooner.
    cdef uint64_t code = hashed & INT32_MAX
    return cells + CELL * (code - (code * reciprocal >> shift) * modulus)


cdef inline void _add_key(int64_t* cell, int64_t records, int64_t size) noexcept nogil:
    cell[0] += 1
    cell[1] += records
    cell[2] += size


def tally(const uint32_t[::1] hashes not None, const int64_t[::1] records not None,
          const int64_t[::1] sizes not None, int64_t[::1] cells not None):
    cdef uint64_t modulus = cells.shape[0] // CELL
    cdef int64_t* found[STRIDE]
    cdef int64_t key = 0, i
    _require_lengths(hashes.shape[0], records.shape[0])
    _require_lengths(hashes.shape[0], sizes.shape[0])
    if not 1 <= modulus <= INT32_MAX:
        raise ValueError(f"expected 1 to {INT32_MAX} cells, got {modulus}")
    cdef int shift = 31 + int(modulus - 1).bit_length()
    cdef uint64_t reciprocal = (<uint64_t>1 << shift) // modulus + 1
    with nogil:
        # Some CPUs hold a load until every earlier store's address is known, so find a few first.
        while key + STRIDE <= hashes.shape[0]:
            for i in range(STRIDE):
                found[i] = _cell_of(&cells[0], hashes[key + i], modulus, reciprocal, shift)
            for i in range(STRIDE):
                _add_key(found[i], records[key + i], sizes[key + i])
            key += STRIDE
        for i in range(key, hashes.shape[0]):
            found[0] = _cell_of(&cells[0], hashes[i], modulus, reciprocal, shift)
            _add_key(found[0], records[i], sizes[i])


def wrap(const int64_t[::1] cells not None, int64_t[::1] fewer not None):
    cdef int64_t width = fewer.shape[0]
    cdef int64_t lap, i
    if width == 0 or cells.shape[0] % width:
        raise ValueError(f"{width} numbers do not divide {cells.shape[0]}")
    with nogil:
        for lap in range(cells.shape[0] // width):
            for i in range(width):
                fewer[i] += cells[lap * width + i]


def size_bands(const int64_t[::1] records not None):
    result = _zeros("I", records.shape[0])
    cdef uint32_t[::1] bands = result
    cdef int64_t key
    cdef int dropped
    with nogil:
        for key in range(records.shape[0]):
            dropped = max(63 - count_leading_zeros(records[key] | 1) - BAND_BITS, 0)
            bands[key] = (dropped << BAND_BITS) + (records[key] >> dropped)
    return result


def largest(const int64_t[::1] records not None, int64_t limit, int64_t above=-1):
    cdef vector[Ranked] ranked
    cdef int64_t key
    with nogil:
        for key in range(records.shape[0]):
            if records[key] > above:
                ranked.push_back(Ranked(-records[key], key))
        if 0 <= limit < <int64_t>ranked.size():
            nth_element(ranked.begin(), ranked.begin() + limit, ranked.end())
            ranked.resize(limit)
        sort(ranked.begin(), ranked.end())
    result = _zeros("I", ranked.size())
    cdef uint32_t[::1] rows = result
    for key in range(rows.shape[0]):
        rows[key] = ranked[key].second
    return result


def place(const double[::1] weights not None, const double[::1] loads not None):
    if not loads.shape[0]:
        raise ValueError("expected at least one reducer")
    result = _zeros("I", weights.shape[0])
    cdef uint32_t[::1] parts = result
    cdef priority_queue[Ranked] lightest  # The queue gives its largest, so both are negated.
    cdef Ranked top
    cdef int64_t i
    with nogil:
        for i in range(loads.shape[0]):
            lightest.push(Ranked(-loads[i], ~<uint32_t>i))
        for i in range(weights.shape[0]):
            top = lightest.top()
            lightest.pop()
            lightest.push(Ranked(top.first - weights[i], top.second))
            parts[i] = ~top.second
    return result


cdef int64_t _swap_down(const double[::1] weights, vector[uint32_t]& parts,
                        vector[double]& loads) noexcept nogil:
    """Swap keys out of the heaviest reducer until that no longer helps, and return it."""
    cdef int64_t i, j, heaviest, given, taken, keys = weights.shape[0], swaps = 0
    cdef double moved, worse, best
    while True:
        heaviest = max_element(loads.begin(), loads.end()) - loads.begin()
        best, given, taken = loads[heaviest], -1, -1
        for i in range(keys):
            for j in range(keys if parts[i] == heaviest else 0):
                moved = weights[i] - weights[j]
                worse = max(loads[heaviest] - moved, loads[parts[j]] + moved)
                if worse < best:
                    best, given, taken = worse, i, j
        if given < 0 or swaps == keys:
            return heaviest
        moved = weights[given] - weights[taken]
        loads[heaviest] -= moved
        loads[parts[taken]] += moved
        parts[given], parts[taken] = parts[taken], parts[given]
        swaps += 1


def exchange(const double[::1] weights not None, uint32_t[::1] parts not None, int64_t count):
    cdef vector[double] loads = vector[double](max(count, 1))
    cdef vector[uint32_t] trial
    cdef int64_t key, last = 0, heaviest, lightest
    cdef double best = INFINITY
    _require_lengths(weights.shape[0], parts.shape[0])
    for key in range(parts.shape[0]):
        if parts[key] >= count:
            raise ValueError(f"part {parts[key]} is not below {count}")
        loads[parts[key]] += weights[key]
        trial.push_back(parts[key])
    with nogil:
        for _ in range(RESTARTS if parts.shape[0] else 0):
            heaviest = _swap_down(weights, trial, loads)
            if loads[heaviest] >= best:
                break
            best = loads[heaviest]
            for key in range(parts.shape[0]):
                parts[key] = trial[key]
                last = key if trial[key] == heaviest else last
            # A swap never changes how many keys a reducer has, so move one and try again.
            lightest = min_element(loads.begin(), loads.end()) - loads.begin()
            loads[trial[last]] -= weights[last]
            loads[lightest] += weights[last]
            trial[last] = lightest


cdef int _require_offsets(const int64_t[::1] offsets, int64_t size) except -1:
    cdef int64_t i
    cdef bint falls = offsets.shape[0] == 0 or offsets[0] < 0
    for i in range(1, offsets.shape[0]):
        falls |= offsets[i] < offsets[i - 1]
    if falls or offsets[offsets.shape[0] - 1] > size:
        raise ValueError(f"expected offsets that rise within {size}")
    return 0


@cython.final
cdef class KeyIndex:
    cdef const uint8_t[::1] keys
    cdef const int64_t[::1] offsets
    cdef vector[uint32_t] slots  # A key's row + 1; open addressing, at most half full.

    def __init__(self, const uint8_t[::1] keys not None, const int64_t[::1] offsets not None):
        cdef int64_t row
        cdef uint32_t* slot
        _require_offsets(offsets, keys.shape[0])
        self.keys, self.offsets = keys, offsets
        self.slots.assign(<size_t>2 << int(offsets.shape[0]).bit_length(), 0)
        with nogil:
            for row in range(offsets.shape[0] - 1):
                slot = self._slot(&keys[offsets[row]], offsets[row + 1] - offsets[row])
                slot[0] = slot[0] or row + 1

    cdef inline uint32_t* _slot(self, const uint8_t* key, int64_t size) noexcept nogil:
        cdef size_t last = self.slots.size() - 1, at = hash_bytes(key, size) & last
        cdef int64_t start
        while self.slots[at]:
            start = self.offsets[self.slots[at] - 1]
            if (self.offsets[self.slots[at]] - start == size
                    and (size == 0 or memcmp(&self.keys[start], key, size) == 0)):
                break
            at = (at + 1) & last
        return &self.slots[at]

    def route(self, const uint8_t[::1] keys not None, const int64_t[::1] offsets not None,
              const uint32_t[::1] otherwise not None, const uint32_t[::1] parts not None,
              const int64_t[::1] bounds=None, int64_t[::1] turns=None):
        cdef int64_t row, found, listed = self.offsets.shape[0] - 1
        cdef bint deals = bounds is not None
        _require_offsets(offsets, keys.shape[0])
        _require_lengths(offsets.shape[0] - 1, otherwise.shape[0])
        _require_lengths(listed, bounds.shape[0] - 1 if deals else parts.shape[0])
        if deals:
            _require_offsets(bounds, parts.shape[0])
            _require_lengths(listed, -1 if turns is None else turns.shape[0])
        result = _zeros("I", otherwise.shape[0])
        cdef uint32_t[::1] chosen = result
        with nogil:
            for row in range(chosen.shape[0]):
                found = self._slot(&keys[offsets[row]], offsets[row + 1] - offsets[row])[0]
                found -= 1
                if found < 0 or (deals and bounds[found] == bounds[found + 1]):
                    chosen[row] = otherwise[row]
                elif deals:
                    if not 0 <= turns[found] < bounds[found + 1] - bounds[found]:
                        turns[found] = 0
                    chosen[row] = parts[bounds[found] + turns[found]]
                    turns[found] += 1
                else:
                    chosen[row] = parts[found]
        return result

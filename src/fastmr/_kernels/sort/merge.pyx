# The k-way merge, with ties as in Hadoop or in the order of the runs.
#
# A source is a run or a whole merge of its own, so a map's merge of its spills and a reducer's
# merge of the maps happen in one pass. The merge reads only keys. It yields spans of its runs'
# blocks, and copying those out is a separate step that other threads can take.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastmr._kernels.bits cimport compare_bytes, prefetch, unlikely
from fastmr._kernels.merge_heap cimport (
    Place, heap_add, heap_replace_top, heap_take_last, place_prefix, vacate)

cdef struct Source:
    uint64_t prefix      # of the current key
    uint64_t following   # in a run: the prefix of its next key, read early as the heap waits for it
    Source* leaf         # the run that holds that key: itself, or the top of its heap
    int64_t number       # the tie-breaker of a stable merge
    Place* heap          # NULL for a run
    int64_t heap_size
    PyObject* batch      # from here on, a run's current block
    const uint8_t* data
    const int64_t* offsets
    const int64_t* bounds
    int64_t at
    int64_t length
    int64_t record_size  # on average
    int64_t block        # its place in the window being filled, or -1


cdef inline uint64_t _prefix_at(const Source* run, int64_t at) noexcept nogil:
    cdef const int64_t* offsets = run.offsets + min(at, run.length - 1)
    return place_prefix(run.data + offsets[0], offsets[1] - offsets[0])


cdef inline void _follow_top(Source* merge) noexcept nogil:
    merge.leaf, merge.prefix = (<Source*>merge.heap[0].source).leaf, merge.heap[0].prefix


cdef inline uint64_t _rival_of_top(const Source* merge) noexcept nogil:
    """With at most two runs left, the other's prefix, or else that of a vacant place."""
    while merge.heap_size == 1 and (<Source*>merge.heap[0].source).heap:
        merge = <Source*>merge.heap[0].source
    return merge.heap[1].prefix


cdef inline int64_t _run_on(Source* run, Span* span, uint64_t rival, int64_t size,
                            int64_t most) noexcept nogil:
    """Add to the span the keys of its block that are surely before the only other run's next.

    The heap would not move for them. Return the window's new size.
    """
    cdef int64_t at = run.at, first = run.bounds[at + 1]
    cdef uint64_t following = run.following
    while following < rival and at + 1 < run.length and (
            size + (run.bounds[at + 1] - first) * run.record_size < most):
        at += 1
        following = _prefix_at(run, at + 1)
    span.count += at - run.at
    run.at, run.following = at, following
    return size + (run.bounds[at + 1] - first) * run.record_size


cdef bint _key_precedes(const void* first, const void* second, bint stable) noexcept nogil:
    cdef const Source* a = <const Source*>first
    cdef const Source* b = <const Source*>second
    cdef const int64_t* left = a.leaf.offsets + a.leaf.at
    cdef const int64_t* right = b.leaf.offsets + b.leaf.at
    cdef int order = compare_bytes(a.leaf.data + left[0], left[1] - left[0],
                                   b.leaf.data + right[0], right[1] - right[0])
    return order < 0 or (order == 0 and stable and a.number < b.number)


@cython.final
cdef class Merge:
    cdef Buffer sources_held, heaps_held
    cdef Source* sources
    cdef Place* free_heap
    cdef list runs, blocks  # for each source: its iterator and its current block
    cdef PyObject* spent    # the list that keeps a block once it is passed, for its windows
    cdef int64_t count, runs_left
    cdef bint stable, finished
    cdef bint in_group      # whether the last window ended inside a group
    cdef int64_t window_size, group_fields
    cdef KeyCodec codec

    def __init__(self, list runs not None, bint stable, int64_t window_size, KeyCodec codec=None,
                 int64_t group_fields=0):
        self.codec, self.group_fields = codec, group_fields
        cdef int64_t count = _count_sources(runs)
        self.sources_held = Buffer(sizeof(Source) * count)
        self.heaps_held = Buffer(sizeof(Place) * 2 * count)
        self.sources = <Source*>self.sources_held.data
        self.free_heap = <Place*>self.heaps_held.data
        self.runs, self.blocks, self.stable, self.window_size = [], [], stable, window_size
        self.count = count
        self.finished = not self._start(runs)

    cdef bint _start(self, object run) except -1:
        """Set up the next source, and return whether it has any records."""
        cdef Source* source = self.sources + len(self.runs)
        cdef Source* child
        cdef int64_t at
        source.number, source.heap_size = len(self.runs), 0
        source.heap = NULL
        self.runs.append(None if isinstance(run, list) else iter(run))
        self.blocks.append(None)
        if not isinstance(run, list):
            source.leaf = source
            self.runs_left += 1
            return self._load(source)
        source.heap = self.free_heap
        self.free_heap += 2 * len(run)
        for at in range(2 * len(run)):
            vacate(source.heap, at)
        for inner in run:
            child = self.sources + len(self.runs)
            if self._start(inner):
                heap_add(source.heap, source.heap_size, Place(child.prefix, child), _key_precedes,
                         self.stable)
                source.heap_size += 1
                _follow_top(source)
        return source.heap_size > 0

    cdef bint _load(self, Source* run) except -1:
        cdef Batch block
        if self.blocks[run.number] is not None:
            (<list>self.spent).append(self.blocks[run.number])
        self.blocks[run.number] = None
        for block in self.runs[run.number]:
            if block.keys.length:
                if block.keys.ends != block.keys.starts + 1:
                    block = Batch(block.keys.packed(), block.bounds, block.values)
                self.blocks[run.number] = block
                run.batch = <PyObject*>block
                run.data, run.offsets = block.keys.data, block.keys.starts
                run.bounds, run.length = <const int64_t*>block.bounds.data, block.keys.length
                run.at, run.block, run.record_size = 0, -1, block.nbytes // block.records + 1
                run.prefix, run.following = _prefix_at(run, 0), _prefix_at(run, 1)
                return True
        self.runs_left -= 1
        return False

    cdef inline int _advance_run(self, Source* run) except -1 nogil:
        run.at += 1
        if unlikely(run.at == run.length):
            with gil:
                return self._load(run)
        cdef const int64_t* offsets = run.offsets + run.at
        prefetch(offsets + 16)
        prefetch(run.bounds + run.at + 16)
        prefetch(run.data + offsets[0] + 128)
        run.prefix, run.following = run.following, _prefix_at(run, run.at + 1)
        return True

    cdef int _advance_merge(self, Source* merge) except -1 nogil:
        return self._advance(merge)

    cdef inline int _advance(self, Source* merge) except -1 nogil:
        """Pass the current key of the top source. Return whether any are left."""
        cdef Source* top = <Source*>merge.heap[0].source
        cdef Place sinking
        if self._advance_merge(top) if top.heap else self._advance_run(top):
            sinking = Place(top.prefix, top)
        else:
            merge.heap_size -= 1
            if merge.heap_size == 0:
                return False
            sinking = heap_take_last(merge.heap, merge.heap_size)
        heap_replace_top(merge.heap, merge.heap_size, sinking, _key_precedes, self.stable)
        _follow_top(merge)
        return True

    def __iter__(self):
        return self

    def __next__(self):
        if self.finished:
            raise StopIteration
        cdef Window window = Window.__new__(Window)
        with nogil:
            self.fill(window)
        window.blocks = [<object>block for block in window.batches]
        return window

    cdef int fill(self, Window window) except -1 nogil:
        """Make it the next window. The blocks that end in it go to its list `blocks`."""
        cdef Source* run
        cdef Span* span
        cdef const uint8_t* key
        cdef int64_t i, key_size, size = 0
        for i in range(self.count):
            self.sources[i].block = -1
        window.spans.size, window.continues = 0, False
        window.batches.clear()
        self.spent = <PyObject*>window.blocks
        while True:
            run = self.sources.leaf
            if unlikely(run.block < 0):
                run.block = window.batches.size()
                window.batches.push_back(run.batch)
            # Joining it to the span before would cost every loop over them a wrong guess.
            span = window.add(run.block, run.at, 1)
            size += (run.bounds[run.at + 1] - run.bounds[run.at]) * run.record_size
            if self.runs_left <= 2 and not self.in_group:
                size = _run_on(run, span, _rival_of_top(self.sources), size, self.window_size)
            key = run.data + run.offsets[run.at]
            key_size = run.offsets[run.at + 1] - run.offsets[run.at]
            self.finished = not self._advance(self.sources)
            if unlikely(self.finished or self.in_group or size >= self.window_size):
                window.continues = not self.finished and self._goes_on(key, key_size)
                if not window.continues or size >= 2 * self.window_size:
                    break
        self.in_group = window.continues
        return 0

    cdef bint _goes_on(self, const uint8_t* key, int64_t size) noexcept nogil:
        """Whether the next key is in this one's group."""
        cdef const Source* run = self.sources.leaf
        cdef int64_t start = run.offsets[run.at], end = run.offsets[run.at + 1]
        if self.codec is not None:
            size = self.codec.skip(self.group_fields, key, 0, size)
            end = self.codec.skip(self.group_fields, run.data, start, end)
        return compare_bytes(key, size, run.data + start, end - start) == 0


cdef int64_t _count_sources(object run) except -1:
    return 1 + (sum([_count_sources(inner) for inner in run]) if isinstance(run, list) else 0)

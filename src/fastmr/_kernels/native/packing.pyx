# Python objects into the words that compiled code works on, and back.
cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from array import array
from collections import Counter, defaultdict, deque
from functools import lru_cache

cdef object NoneType = type(None)
cdef dict SCALARS = {
    "never": (NEVER, 0), NoneType: (NONE, 0), bool: (BOOL, 8), int: (INT, 8), float: (FLOAT, 8),
    str: (STR, sizeof(Text)),
}
cdef dict CONTAINERS = {
    list: LIST, deque: LIST, set: SET, frozenset: SET, dict: DICT, Counter: DICT, defaultdict: DICT
}
cdef tuple JSON = ("json",)
# A JSON value is a union whose members share their words. Its tags are their kinds.
cdef tuple JSON_MEMBERS = (
    (NONE, (NoneType,)), (BOOL, (bool,)), (INT, (int,)), (FLOAT, (float,)), (STR, (str,)),
    (LIST, (list, JSON)), (DICT, (dict, (str,), JSON)),
)


@cython.final
@cython.internal
cdef class Layout:
    """A layout as Shapes."""

    cdef object words
    cdef dict places  # of the layouts that have their Shapes, in words
    cdef list makers  # pairs of a class and its layout's last item: a default factory or a maxlen
    cdef bytes encoded

    def __init__(self, tuple layout):
        self.words, self.places, self.makers = array("q"), {}, [None]
        self._add(layout)
        self.encoded = self.words.tobytes()

    cdef const Shape* root(self):
        return <const Shape*><const char*>self.encoded

    cdef int64_t _add(self, tuple layout) except -1:
        if layout in self.places:
            return self.places[layout]
        words, head, parts, maker = self.words, layout[0], layout[1:], 0
        tags, offset = None, 8
        if head in SCALARS:
            kind, size = SCALARS[head]
        elif head == "union" or head == "json":
            kind, size = UNION, sizeof(Json) if head == "json" else None
            tags, parts = zip(*(parts or JSON_MEMBERS))
        elif head in CONTAINERS:
            kind, size, parts = CONTAINERS[head], 8, parts[: 1 + issubclass(head, dict)]
        else:
            kind, size, offset = TUPLE, None, 0
        if kind >= TUPLE and kind != UNION and head not in (tuple, list, set, dict):
            maker = len(self.makers)
            self.makers.append((head, layout[len(layout) - 1]))
        place = self.places[layout] = len(words)
        words.extend([kind, size or 0, maker, len(parts), *[0] * 3 * len(parts)])
        for i, part in enumerate(parts):
            child = self._add(part)
            member = place + 4 + 3 * i
            words[member : member + 3] = array("q", [8 * (child - place), offset, 0])
            if tags:
                words[member + 2] = tags[i]
            if head != "json":
                offset += words[child + 1]
        if size is None:
            words[place + 1] = offset
        return place

    cdef object class_of(self, const Shape* shape):
        if shape.maker:
            return self.makers[shape.maker][0]
        return (None, NoneType, bool, int, float, str, tuple, None, list, set, dict)[shape.kind]


cdef object layout_of = lru_cache(256)(Layout)


def shapes(tuple layout):
    return (<Layout>layout_of(layout)).encoded


cdef Layout JSON_LAYOUT = Layout(JSON)
cdef const Shape* JSON_SHAPE = JSON_LAYOUT.root()


cdef inline int64_t stride_of(const Shape* table) noexcept nogil:
    return members(table)[table.count - 1].offset + member_shape(table, table.count - 1).size


cdef bint _same_factory(found, expected) except -1:
    if found is expected:
        return True
    code = getattr(found, "__code__", None)
    return (code is not None and code == getattr(expected, "__code__", None)
            and all([found.__globals__.get(name) is expected.__globals__.get(name)
                     for name in code.co_names])
            and not (found.__closure__ or found.__defaults__ or found.__kwdefaults__))


# The chunks of a heap that has gone. State moves to a new heap to lose its garbage, and would spend
# a third of its time in page faults if that had new memory.
cdef Arena spare
cdef int64_t MOST_SPARE = 16 << 20


@cython.final
cdef class Heap:
    cdef Arena arena
    cdef dict originals  # the Python container that each packed one came from, by its address

    def __cinit__(self, int64_t limit):
        global spare
        self.arena.limit = limit
        if spare.first != NULL and spare.held <= limit // 2:
            self.arena.first, self.arena.held = spare.first, spare.held
            spare.first = NULL
        else:
            self.arena.first = new_chunk(&self.arena, FIRST_CHUNK)
        if self.arena.first == NULL:
            raise MemoryError
        self.arena.top, self.arena.end = self.arena.first.start, chunk_end(self.arena.first)
        self.originals = {}

    def __dealloc__(self):
        global spare
        free(self.arena.undo)
        self.arena.held -= self.arena.undo_capacity
        if self.arena.held <= MOST_SPARE and (spare.first == NULL or spare.held < self.arena.held):
            free_chunks(&spare, spare.first)
            spare = self.arena
        else:
            free_chunks(&self.arena, self.arena.first)

    @property
    def address(self):
        return <size_t>&self.arena

    def set_limit(self, int64_t limit):
        self.arena.limit = limit

    @property
    def used(self):
        cdef const Footer* chunk = self.arena.first
        cdef int64_t before = 0
        while chunk_end(chunk) != self.arena.end:
            before += chunk.held
            chunk = chunk.next
        return before + (self.arena.top - chunk.start) + self.arena.undo_size

    def pack(self, tuple layout, tuple values):
        cdef Layout shaped = layout_of(layout)
        cdef uint8_t* words = <uint8_t*>_needed(allocate(&self.arena, shaped.root().size))
        try:
            _Packer(self, shaped).pack(shaped.root(), values, words, 0)
        except (OverflowError, UnicodeError) as error:
            raise ValueError(error) from None
        self.arena.undo_size = 0
        return <size_t>words

    def unpack(self, tuple layout, size_t address):
        cdef Layout shaped = layout_of(layout)
        return _Packer(self, shaped).unpack(typed(shaped.root(), <const uint8_t*>address))


cdef void* _needed(void* memory) except NULL:
    if memory == NULL:
        raise ValueError("the values need more memory than the heap may use")
    return memory


@cython.final
cdef class _Packer:
    """One call of pack or unpack, which keeps a container that is seen twice as one."""

    cdef Heap heap
    cdef Layout layout
    cdef dict seen

    def __cinit__(self, Heap heap, Layout layout):
        self.heap, self.layout, self.seen = heap, layout, {}

    cdef bint _fits(self, const Shape* shape, value) except -1:
        if shape.kind == UNION:
            return True
        if type(value) is not self.layout.class_of(shape):
            return False
        if type(value) is deque:
            return value.maxlen == self.layout.makers[shape.maker][1]
        if type(value) is defaultdict:
            return _same_factory(value.default_factory, self.layout.makers[shape.maker][1])
        return shape.kind != TUPLE or len(value) == shape.count

    cdef int pack(self, const Shape* shape, value, uint8_t* out, int depth) except -1:
        cdef Py_ssize_t size
        cdef int64_t i
        cdef const char* data
        cdef uint8_t* copy
        if depth > 2 * DEEPEST_JSON or not self._fits(shape, value):
            raise ValueError(f"a {type(value).__name__} does not fit the layout")
        if shape.kind == INT or shape.kind == BOOL:
            (<int64_t*>out)[0] = value
        elif shape.kind == FLOAT:
            (<double*>out)[0] = value
        elif shape.kind == STR:
            data = PyUnicode_AsUTF8AndSize(value, &size)
            copy = <uint8_t*>memcpy(_needed(allocate(&self.heap.arena, size)), data, size)
            (<Text*>out)[0] = Text(copy, size, size == len(<str>value))
        elif shape.kind == TUPLE:
            for i in range(shape.count):
                self.pack(member_shape(shape, i), value[i], out + members(shape)[i].offset, depth)
        elif shape.kind == UNION:
            self._pack_union(shape, value, out, depth + 1)
        elif shape.kind != NONE:
            (<void**>out)[0] = self._pack_container(shape, value, depth + 1)
        return 0

    cdef int _pack_union(self, const Shape* shape, value, uint8_t* out, int depth) except -1:
        cdef int64_t i
        for i in range(shape.count):
            if self._fits(member_shape(shape, i), value):
                memset(out, 0, shape.size)
                (<int64_t*>out)[0] = members(shape)[i].tag
                try:
                    return self.pack(member_shape(shape, i), value,
                                     out + members(shape)[i].offset, depth)
                except ValueError:
                    pass  # Another member may be of the same class.
        raise ValueError(f"a {type(value).__name__} does not fit the layout")

    cdef void* _pack_container(self, const Shape* shape, value, int depth) except NULL:
        cdef Arena* arena = &self.heap.arena
        cdef const Shape* first = member_shape(shape, 0)
        cdef List* items
        cdef Dict* table
        cdef uint8_t* key
        cdef int64_t number
        if id(value) in self.seen:
            address, earlier_shape = self.seen[id(value)]
            if earlier_shape != <size_t>shape:
                raise ValueError(f"one {type(value).__name__} has two layouts")
            return <void*><size_t>address
        if shape.kind == LIST:
            items = <List*>_needed(list_new(arena, len(value), first.size))
            for item in value:
                self.pack(first, item, items.items + items.length * first.size, depth)
                items.length += 1
            items.born, address = -1, <size_t>items
        else:
            table = <Dict*>_needed(dict_new(arena, stride_of(shape)))
            key = <uint8_t*>_needed(allocate(arena, first.size))
            room = len(value)
            if depth == 1:  # In a sparse index, a miss is nearly always seen at the first slot.
                room = max(room, min(8 * room + MOST_UNINDEXED, 512))
            if value and not _rebuild(arena, table, room):
                _needed(NULL)
            for item in value:
                self.pack(first, item, key, depth)
                number = dict_put(arena, table, first, key, 1)
                if number < 0:
                    raise ValueError("a key is a NaN, or too large to compare")
                if shape.kind == DICT:
                    self.pack(member_shape(shape, 1), value[item],
                              entry_at(table, number) + members(shape)[1].offset, depth)
            if shape.kind == SET and (value or value.__sizeof__() != set().__sizeof__()):
                table.history = AS_PACKED
            table.born, address = -1, <size_t>table
        self.seen[id(value)] = address, <size_t>shape
        self.heap.originals[address] = value
        return <void*><size_t>address

    cdef object unpack(self, Typed value):
        cdef int64_t kind = value.shape.kind
        cdef int64_t i
        if kind == STR:
            return PyUnicode_DecodeUTF8(<const char*>text_of(value).data, text_of(value).size, NULL)
        if kind == INT:
            return int_of(value)
        if kind == FLOAT:
            return float_of(value)
        if kind == BOOL:
            return int_of(value) != 0
        if kind == TUPLE:
            items = [self.unpack(item_at(value, i)) for i in range(value.shape.count)]
            return tuple.__new__(self.layout.class_of(value.shape), items)
        if kind == NONE or kind == NEVER:
            return None
        address = <size_t>list_of(value)
        if address not in self.seen:
            original = self.heap.originals.get(address) if list_of(value).born == -1 else None
            if kind == LIST:
                made = original
                if made is None:
                    maker = value.shape.maker
                    made = deque((), self.layout.makers[maker][1]) if maker else []
                made.clear()
                made.extend([self.unpack(item_at(value, i)) for i in range(list_of(value).length)])
            else:
                made = self._unpack_table(value, original)
            self.seen[address] = made
        return self.seen[address]

    cdef object _unpack_table(self, Typed value, made):
        cdef const Shape* shape = value.shape
        cdef const Dict* table = dict_of(value)
        cdef int64_t i
        keys = [self._member(value, i, 0) for i in range(table.used) if hash_at(table, i) >= 0]
        maker = self.layout.class_of(shape)
        if shape.kind == SET:
            if made is None:
                return maker(keys)
            if maker is set and table.history == ADDED_ONE_BY_ONE:
                made.clear()
            if maker is set and table.history != AS_PACKED:
                made.update(keys)  # Adding just the new ones gives it CPython's order.
            return made
        values = [self._member(value, i, 1) for i in range(table.used) if hash_at(table, i) >= 0]
        if made is None:
            made = maker(self.layout.makers[shape.maker][1]) if maker is defaultdict else maker()
        dict.clear(made)
        dict.update(made, zip(keys, values))
        return made

    cdef object _member(self, Typed table, int64_t number, int64_t i):
        return self.unpack(entry_member(table, number, i))

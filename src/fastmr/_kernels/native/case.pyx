# str.lower and its kin, and str.isalpha and its kin. Their numbers are the places of their names
# in CASES and TESTS.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport load_word, low_bits, store_word

CASES = ("lower", "upper", "casefold", "title", "capitalize", "swapcase")
cdef enum:
    LOWER, UPPER, CASEFOLD, TITLE, CAPITALIZE, SWAPCASE

TESTS = ("isalpha", "isalnum", "isdecimal", "isdigit", "isnumeric", "isspace", "isprintable",
         "isascii", "islower", "isupper", "istitle")
cdef enum:
    IS_ALPHA, IS_ALNUM, IS_DECIMAL, IS_DIGIT, IS_NUMERIC, IS_SPACE, IS_PRINTABLE, IS_ASCII
    IS_LOWER, IS_UPPER, IS_TITLE


cdef inline bint _has_long_capital(uint32_t point) noexcept nogil:
    """Whether its capital may be several characters, which the public tables do not give."""
    return (point in (0xDF, 0x149, 0x1F0, 0x390, 0x3B0, 0x587) or 0x1E96 <= point <= 0x1E9A
            or 0x1F50 <= point <= 0x1FFC or 0xFB00 <= point <= 0xFB17)


cdef inline bint _put_in_case(Writer* writer, uint32_t point, int64_t case,
                              bint starts_word) noexcept nogil:
    if point < 0x80:
        put_byte(writer, point | 32 if case == LOWER or case == CASEFOLD else point & ~32)
    elif case == CASEFOLD:
        if point > 0xFF or point == 0xB5 or point == 0xDF:
            return False
        put_char(writer, Py_UNICODE_TOLOWER(point))
    elif case == LOWER:
        if point == 0x130 or point == 0x3A3 and not starts_word:  # A sigma may end its word.
            return False
        put_char(writer, Py_UNICODE_TOLOWER(point))
    elif point == 0xDF and case == UPPER:
        put(writer, b"SS", 2)
    elif _has_long_capital(point):
        return False
    else:
        put_char(writer, Py_UNICODE_TOUPPER(point) if case == UPPER else Py_UNICODE_TOTITLE(point))
    return True


cdef api int64_t text_case(Arena* arena, const Text* text, int64_t case, Text* out) noexcept nogil:
    cdef bint ascii = is_ascii(text)
    cdef bint in_word = False
    cdef int64_t start, wanted, at = 0
    cdef uint32_t point
    if ascii and case <= CASEFOLD:
        return _ascii_case(arena, text, 97 if case == UPPER else 65, out)
    cdef Writer writer = new_writer(arena)
    while at < text.size:
        start = at
        point = next_char(text.data, &at)
        if not is_cased(point):
            put_padded(&writer, text.data + start, at - start)
            in_word = False
            continue
        wanted = case
        if case == TITLE and in_word or case == CAPITALIZE and start:
            wanted = LOWER
        elif case == SWAPCASE:
            if not (Py_UNICODE_ISUPPER(point) or Py_UNICODE_ISLOWER(point)):
                return BAIL
            wanted = LOWER if Py_UNICODE_ISUPPER(point) else UPPER
        if not _put_in_case(&writer, point, wanted, start == 0 or text.data[start - 1] == 32):
            return BAIL
        in_word = True
    return finish_text(&writer, ascii, out)


cdef inline uint64_t _among(uint64_t word, uint64_t first, uint64_t count) noexcept nogil:
    """The high bit of each ASCII byte that is one of the `count` from `first` on."""
    return ((word + (128 - first) * EACH_BYTE) & ~(word + (128 - first - count) * EACH_BYTE)
            & HIGH_BITS)


cdef inline int64_t _ascii_case(Arena* arena, const Text* text, uint64_t first,
                                Text* out) noexcept nogil:
    """Flip the case of the 26 letters from `first` on, 8 at a time."""
    cdef uint8_t* changed = allocate(arena, text.size)
    cdef uint64_t word
    cdef int64_t at
    if changed == NULL:
        return BAIL
    for at in range(0, text.size, 8):
        word = load_word(text.data + at) & ~HIGH_BITS
        store_word(changed + at, word ^ _among(word, first, 26) >> 2)
    out[0] = Text(changed, text.size, 1)
    return 0


cdef inline bint _passes(uint32_t point, int64_t test) noexcept nogil:
    if test == IS_ALPHA:
        return is_cased(point) if point < 0x80 else Py_UNICODE_ISALPHA(point)
    if test == IS_SPACE:
        return Py_UNICODE_ISSPACE(point)
    if test == IS_PRINTABLE:
        return Py_UNICODE_ISPRINTABLE(point)
    if point < 0x80:
        return is_digit(point) or test == IS_ALNUM and is_cased(point)
    if test == IS_ALNUM:
        return Py_UNICODE_ISALNUM(point)
    if test == IS_DECIMAL:
        return Py_UNICODE_ISDECIMAL(point)
    return Py_UNICODE_ISDIGIT(point) if test == IS_DIGIT else Py_UNICODE_ISNUMERIC(point)


cdef bint _is_in_case(const Text* text, int64_t test) noexcept nogil:
    cdef bint any_cased = False, in_word = False
    cdef int64_t at = 0
    cdef uint32_t point
    while at < text.size:
        point = next_char(text.data, &at)
        if is_cased(point):
            if test == IS_LOWER or test == IS_TITLE and in_word:
                if not Py_UNICODE_ISLOWER(point):
                    return False
            elif not (Py_UNICODE_ISUPPER(point) or test == IS_TITLE and Py_UNICODE_ISTITLE(point)):
                return False
            any_cased = True
        in_word = is_cased(point)
    return any_cased


cdef inline bint _are_letters_or_digits(const Text* text, bint letters, bint digits) noexcept nogil:
    cdef uint64_t word, passing
    cdef int64_t at
    for at in range(0, text.size, 8):
        word = load_word(text.data + at) & ~HIGH_BITS
        passing = _among(word | 32 * EACH_BYTE, 97, 26) * letters | _among(word, 48, 10) * digits
        if ~passing & HIGH_BITS & low_bits(8 * (text.size - at)):
            return False
    return text.size > 0


cdef api int64_t text_test(const Text* text, int64_t test) noexcept nogil:
    cdef int64_t at = 0
    if test == IS_ASCII:
        return is_ascii(text)
    if test > IS_ASCII:
        return _is_in_case(text, test)
    if test <= IS_NUMERIC and text.ascii:
        return _are_letters_or_digits(text, test <= IS_ALNUM, test != IS_ALPHA)
    while at < text.size:
        if not _passes(next_char(text.data, &at), test):
            return 0
    return text.size > 0 or test == IS_PRINTABLE

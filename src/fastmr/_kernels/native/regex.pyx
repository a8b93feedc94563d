# A backtracking matcher over UTF-8. compiler/library/regex_program.py writes its programs.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "byte_ranges.h" namespace "fastmr" nogil:
    int run_in_ranges(const uint8_t* data, const uint8_t* ranges, int count)
    uint64_t ranges_mask(const uint8_t* data, const uint8_t* ranges, int count)

# An instruction is four numbers: its place in this list, and up to three operands.
INSTRUCTIONS = ("match", "literal", "greedy", "possessive", "lazy", "fork", "jump", "save",
                "start", "line_start", "end", "last_line_end", "line_end", "boundary", "look",
                "looked")
cdef enum:
    MATCH
    LITERAL        # the bytes' offset in the program, and their count
    GREEDY         # a CharClass's offset, and the least and the most characters (-1 for any number)
    POSSESSIVE     # the same, where giving characters back could not help
    LAZY
    FORK           # the instruction to try first, and the one to try if that fails
    JUMP
    SAVE           # the place in `spans`
    START, LINE_START, END, LAST_LINE_END, LINE_END
    BOUNDARY       # the class of word characters, and whether a boundary is wanted
    LOOK           # the instruction after it, whether it must match, and characters to step back
    LOOKED

cdef enum:  # What a search is for.
    ANYWHERE, AT_START, WHOLE

cdef enum:
    MOST_GROUPS = 31
    MOST_CHOICES = 2048
    MOST_RETRIES = 20_000_000  # More is left to CPython, which Ctrl-C can stop.
    NO_MATCH = -2
    MOST_BYTE_RANGES = 8


cdef struct Instruction:
    int32_t code, a, b, c


cdef struct Regex:
    int32_t groups
    int32_t only_run  # If its matches are just the longest runs of a class, that instruction; or -1
    uint8_t[256] can_start  # all 1 if the match may be empty
    # The instructions follow.


cdef struct CharClass:
    uint8_t[256] holds  # for each first byte 0, 1, or 2 if the fields below must decide
    uint8_t[32 * MOST_BYTE_RANGES] byte_ranges  # the bytes for which `holds` is 1
    int32_t byte_range_count  # 0 if there are too many
    int32_t negated
    int32_t categories  # bits for \d \D \s \S \w \W
    int32_t range_count  # of the pairs of code points that follow


cdef struct Choice:  # something to try if the rest fails
    int32_t instruction  # or, if negative, the complement of a place in `spans` to put back
    int32_t at
    int32_t bound  # greedy: the least `at`; lazy: how many more characters it may take


cdef struct Matcher:
    const Regex* regex
    const Text* text
    int64_t* spans    # the start and the end of each group, or -1
    int64_t too_soon  # A match must not end here.
    bint whole
    int64_t retries


cdef bint _holds_wide(const CharClass* chars, uint32_t point) noexcept nogil:
    cdef const uint32_t* ranges = <const uint32_t*>(chars + 1)
    cdef int i, found = 0
    for i in range(chars.range_count):
        if ranges[2 * i] <= point <= ranges[2 * i + 1]:
            return not chars.negated
    if chars.categories & 3:
        found |= 1 if Py_UNICODE_ISDECIMAL(point) else 2
    if chars.categories & 12:
        found |= 4 if Py_UNICODE_ISSPACE(point) else 8
    if chars.categories & 48:
        found |= 16 if Py_UNICODE_ISALNUM(point) else 32
    return (found & chars.categories != 0) != chars.negated


cdef inline int64_t _after_one(const CharClass* chars, const Text* text, int64_t at) noexcept nogil:
    """The offset after the character at `at` if the class holds it, or else -1."""
    if at == text.size:
        return -1
    cdef uint8_t holds = chars.holds[text.data[at]]
    cdef uint32_t point = next_char(text.data, &at)
    return at if holds == 1 or holds == 2 and _holds_wide(chars, point) else -1


cdef inline int64_t _after_all(const CharClass* chars, const Text* text, int64_t at,
                               int64_t most) noexcept nogil:
    cdef const uint8_t* data = text.data
    cdef int64_t after, size = text.size
    while most:
        if most < 0:
            after = 16
            while after == 16 and at < size:
                after = run_in_ranges(data + at, chars.byte_ranges, chars.byte_range_count)
                at = min(at + after, size)
            while at < size and chars.holds[data[at]] == 1:
                at += 1
            if at == size or chars.holds[data[at]] == 0:
                break
        after = _after_one(chars, text, at)
        if after < 0:
            break
        at = after
        most -= most > 0
    return at


cdef inline const CharClass* _class_of(const Matcher* matcher,
                                       const Instruction* step) noexcept nogil:
    return <const CharClass*>(<const uint8_t*>matcher.regex + step.a)


cdef inline int64_t _holds_here(Matcher* matcher, const Instruction* step, int64_t at,
                                int32_t following) noexcept nogil:
    """Whether an instruction that takes no characters lets the match go on, or BAIL."""
    cdef const Text* text = matcher.text
    cdef int64_t _, end
    cdef bint before
    if step.code == START or step.code == LINE_START:
        return at == 0 or step.code == LINE_START and text.data[at - 1] == 10
    if step.code == BOUNDARY:
        if text.size == 0:
            return 0 if step.b else BAIL  # Python 3.14 changed this.
        before = at and _after_one(_class_of(matcher, step), text, char_before(text.data, at)) >= 0
        return (before != (_after_one(_class_of(matcher, step), text, at) >= 0)) == step.b
    if step.code == LOOK:
        for _ in range(step.c):
            if at == 0:
                return not step.b
            at = char_before(text.data, at)
        end = _run(matcher, following, at)
        return BAIL if end == BAIL else <int64_t>((end >= 0) == step.b)
    if at == text.size:
        return 1
    return text.data[at] == 10 and (step.code == LINE_END
                                    or step.code == LAST_LINE_END and at + 1 == text.size)


cdef int64_t _run(Matcher* matcher, int32_t next_step, int64_t at) noexcept nogil:
    """Where the match from `at` ends, or NO_MATCH with `spans` as they were, or BAIL."""
    cdef Choice[MOST_CHOICES] choices
    cdef Choice* choice
    cdef const Instruction* program = <const Instruction*>(matcher.regex + 1)
    cdef const Instruction* step
    cdef Text literal, found
    cdef const Text* text = matcher.text
    cdef int64_t _, least, holds, count = 0
    while True:
        step = program + next_step
        next_step += 1
        if count == MOST_CHOICES:
            return BAIL
        if step.code == LITERAL:
            literal = Text(<const uint8_t*>matcher.regex + step.a, step.b, 0)
            found = Text(text.data + at, step.b, 0)
            if at + step.b <= text.size and same_text(&found, &literal):
                at += step.b
                continue
        elif step.code == POSSESSIVE and step.c < 0 and step.b <= 1:  # Most repeats are such.
            least = at + step.b
            at = _after_all(_class_of(matcher, step), text, at, -1)
            if at >= least:
                continue
        elif step.code in (GREEDY, POSSESSIVE, LAZY):
            for _ in range(step.b):
                at = _after_one(_class_of(matcher, step), text, at)
                if at < 0:
                    break
            if at >= 0:
                least = at
                if step.code == LAZY:
                    choices[count] = Choice(next_step, at, step.c - step.b)
                    count += 1
                    continue
                at = _after_all(_class_of(matcher, step), text, at, step.c - step.b)
                if step.code == GREEDY and at > least:
                    choices[count] = Choice(next_step, at, least)
                    count += 1
                continue
        elif step.code == SAVE:
            choices[count] = Choice(~step.a, matcher.spans[step.a], 0)
            count += 1
            matcher.spans[step.a] = at
            continue
        elif step.code == FORK:
            choices[count] = Choice(next_step, at, 0)
            count += 1
            next_step = step.a
            continue
        elif step.code == JUMP:
            next_step = step.a
            continue
        elif step.code == MATCH:
            if at != matcher.too_soon and (at == text.size or not matcher.whole):
                return at
        elif step.code == LOOKED:
            return at
        else:
            holds = _holds_here(matcher, step, at, next_step)
            if holds == BAIL:
                return BAIL
            if holds:
                next_step = step.a if step.code == LOOK else next_step
                continue
        at = -1
        while at < 0:
            if count == 0:
                return NO_MATCH
            choice = choices + count - 1
            if choice.instruction < 0:
                matcher.spans[~choice.instruction] = choice.at
            else:
                next_step = choice.instruction
                step = program + next_step - 1
                if step.code == FORK:
                    at, next_step = choice.at, step.b
                    count -= 1
                else:
                    at = _retry(matcher, step, choice)
            count -= at < 0
        matcher.retries += 1
        if matcher.retries > MOST_RETRIES:
            return BAIL


cdef inline int64_t _retry(Matcher* matcher, const Instruction* step,
                           Choice* choice) noexcept nogil:
    """Let a repeat end elsewhere, and return that offset, or -1 if it has tried them all."""
    if step.code == GREEDY:
        if choice.at == choice.bound:
            return -1
        choice.at = char_before(matcher.text.data, choice.at)
    elif choice.bound:
        choice.at = _after_one(_class_of(matcher, step), matcher.text, choice.at)
        choice.bound -= choice.bound > 0
    else:
        return -1
    return choice.at


cdef api int64_t regex_find(const Regex* regex, const Text* text, int64_t where, int64_t at,
                            int64_t after_empty, int64_t* spans) noexcept nogil:
    """1 if there is a match from the offset `at` on, or 0, or BAIL.

    A search that goes on `after_empty` match must not find that one again.
    """
    cdef Matcher matcher = Matcher(regex, text, spans, at if after_empty else -1, where == WHOLE, 0)
    cdef int64_t i, end
    if text.size >= 1 << 30:
        return BAIL
    for i in range(2, 2 * regex.groups + 2):
        spans[i] = -1
    cdef const Instruction* first = <const Instruction*>(regex + 1)
    while first.code == SAVE:
        first += 1
    cdef Text literal = Text(<const uint8_t*>regex + first.a, first.b, 0)
    while True:
        if where == ANYWHERE and first.code == LITERAL:
            at = text_search(text, &literal, at)
            if at < 0:
                return 0
        while where == ANYWHERE and at < text.size and not regex.can_start[text.data[at]]:
            at += 1
        end = _run(&matcher, 0, at)
        if end != NO_MATCH:
            spans[0], spans[1] = at, end
            return BAIL if end == BAIL else 1
        if where != ANYWHERE or at == text.size or (<const Instruction*>(regex + 1)).code == START:
            return 0
        next_char(text.data, &at)
        matcher.retries += 1

// Numbers to and from text, independent of the locale.
#pragma once
#include <charconv>
#include <cstdint>

// Cells lie at any multiple of 8 bytes in rows and run files.
typedef __int128 fastmr_int128 __attribute__((aligned(8), may_alias));
typedef unsigned __int128 fastmr_uint128;

namespace fastmr {

// Return 0, or 1 if the text is no number, or 2 if it is out of the type's range.
template <typename Real>
inline int read_real(const uint8_t* text, int64_t size, Real* out) {
    const char* start = reinterpret_cast<const char*>(text);
    auto [end, error] = std::from_chars(start, start + size, *out);
    if (end != start + size || error == std::errc::invalid_argument) return 1;
    return error == std::errc() ? 0 : 2;
}

// Write the shortest d.ddde+xx that reads back as `value`, and return its length.
template <typename Real>
inline int write_shortest(Real value, char* out) {
    return int(std::to_chars(out, out + 32, value, std::chars_format::scientific).ptr - out);
}

template <typename Real>
inline int write_two_digits(Real value, char* out) {
    return int(std::to_chars(out, out + 32, value, std::chars_format::scientific, 1).ptr - out);
}

inline int write_unsigned(uint64_t value, uint8_t* out) {
    char* start = reinterpret_cast<char*>(out);
    return int(std::to_chars(start, start + 20, value).ptr - start);
}

}  // namespace fastmr

// A double with so many digits, as printf's %e, %f and %g give it, but independent of the locale.
#pragma once
#include <charconv>
#include <cstdint>

namespace fastmr {

inline int write_with_precision(double value, char style, int precision, uint8_t* out, int room) {
    auto format = style == 'f'   ? std::chars_format::fixed
                  : style == 'e' ? std::chars_format::scientific
                                 : std::chars_format::general;
    char* start = reinterpret_cast<char*>(out);
    return int(std::to_chars(start, start + room, value, format, precision).ptr - start);
}

}  // namespace fastmr

// Comparisons two doubles at a time, which the compiler does not find by itself.
#pragma once
#include <cstdint>
#include <cstring>

namespace fastmr {

// For each of the first `width` values, how many of the first `count` are below it.
template <int width>
inline void count_below(const double* values, int64_t count, int64_t* below) {
    typedef double Doubles __attribute__((vector_size(16)));
    Doubles given[width / 2];
    decltype(given[0] < given[0]) counts[width / 2] = {};
    std::memcpy(given, values, sizeof given);
    for (int64_t i = 0; i < count; i++)
        for (int at = 0; at < width / 2; at++) counts[at] -= values[i] < given[at];
    std::memcpy(below, counts, sizeof counts);
}

}  // namespace fastmr

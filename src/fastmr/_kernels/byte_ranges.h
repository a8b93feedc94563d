// Testing 16 bytes at once against a few ranges, such as a-z, A-Z and 0-9.
#pragma once
#include "simd.h"

namespace fastmr {

typedef uint8_t Sixteen __attribute__((vector_size(16)));

inline Sixteen load_sixteen(const uint8_t* bytes) {
    Sixteen some;
    std::memcpy(&some, bytes, 16);
    return some;
}

// 0xFF for each byte that is in a range. A range is 16 copies of its first byte, and then 16 of
// the distance to its last.
inline Sixteen in_ranges(const uint8_t* bytes, const uint8_t* ranges, int count) {
    Sixteen some = load_sixteen(bytes), found = {};
    for (int i = 0; i < count; i++, ranges += 32) {
        found |= Sixteen(Sixteen(some - load_sixteen(ranges)) <= load_sixteen(ranges + 16));
    }
    return found;
}

// How many of the first bytes are 0xFF, when each is that or 0.
inline int leading_hits(Sixteen hits) {
    uint64_t halves[2];
    std::memcpy(halves, &hits, 16);
    int first = ~halves[0] ? __builtin_ctzll(~halves[0]) : 64;
    int second = ~halves[1] ? __builtin_ctzll(~halves[1]) : 64;
    return (first + (second & -(first >> 6))) >> 3;
}

// How many of the next 16 bytes are in the ranges, before one that is not.
inline int run_in_ranges(const uint8_t* bytes, const uint8_t* ranges, int count) {
    return leading_hits(in_ranges(bytes, ranges, count));
}

// A bit for each of 64 bytes.
inline uint64_t ranges_mask(const uint8_t* bytes, const uint8_t* ranges, int count) {
    Sixteen hits[4];
    for (int lane = 0; lane < 4; lane++) hits[lane] = in_ranges(bytes + 16 * lane, ranges, count);
    return non_ascii_mask(reinterpret_cast<const uint8_t*>(hits));
}

// How many of the next 16 bytes JSON writes as they are, before one that it escapes.
inline int plain_json_run(const uint8_t* bytes) {
    Sixteen some = load_sixteen(bytes);
    return leading_hits(Sixteen((some >= 32) & (some < 127) & (some != '"') & (some != '\\')));
}

}  // namespace fastmr

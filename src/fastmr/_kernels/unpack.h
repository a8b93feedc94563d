// Integers that are packed into bits, eight at a time, where the CPU can shuffle bytes.
#pragma once
#include "forms.h"

namespace fastmr {

#ifdef FASTMR_WIDE

// Eight integers take a whole number of bytes, so one pattern serves for every eight. Each half of
// the vector is loaded from the byte in which its first integer starts.
FASTMR_AVX2 inline void unpack_256(const uint8_t* packed, int bit, int bits, int64_t eights,
                                   uint32_t* out) {
    const int half = (bit + 4 * bits) >> 3;
    const __v8si starts = __v8si{0, 1, 2, 3, 4, 5, 6, 7} * bits + bit;
    const __v8si bytes = (starts >> 3) - __v8si{0, 0, 0, 0, half, half, half, half};
    const __m256i pattern = __m256i(bytes * 0x01010101 + 0x03020100);
    for (; eights; eights--, packed += bits, out += 8) {
        __m256i halves = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + half),
                                             reinterpret_cast<const __m128i*>(packed));
        __v8su words = __v8su(_mm256_shuffle_epi8(halves, pattern)) >> __v8su(starts & 7);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), __m256i(words & ((1u << bits) - 1)));
    }
}

#endif

// Returns how many of the `count` integers it has unpacked. The caller does the rest.
inline int64_t unpack_eights([[maybe_unused]] int form, [[maybe_unused]] const uint8_t* packed,
                             [[maybe_unused]] int64_t bit, [[maybe_unused]] int bits,
                             [[maybe_unused]] int64_t count, [[maybe_unused]] uint32_t* out) {
#ifdef FASTMR_WIDE
    if (form != PLAIN_FORM && bits <= 25) {
        unpack_256(packed + (bit >> 3), bit & 7, bits, count >> 3, out);
        return count & ~7;
    }
#endif
    return 0;
}

}  // namespace fastmr

// Compare many values at once: 64 bytes, unless a comment says otherwise. Bit i of a mask speaks of
// value i.
#pragma once
#include <cstdint>
#include <cstring>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastmr needs a little-endian machine"
#endif

#if defined(__SSE2__) && !defined(FASTMR_SCALAR)
#define FASTMR_SSE2
#include <emmintrin.h>
#elif defined(__aarch64__) && !defined(FASTMR_SCALAR)
#define FASTMR_NEON
#include <arm_neon.h>
#endif

namespace fastmr {

#if defined(FASTMR_SSE2)

template <typename Test>
inline uint64_t mask_where(const uint8_t* bytes, Test test) {
    uint64_t mask = 0;
    for (int lane = 0; lane < 4; lane++) {
        __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes) + lane);
        mask |= uint64_t(uint32_t(_mm_movemask_epi8(test(some)))) << (16 * lane);
    }
    return mask;
}

template <typename... Byte>
inline uint64_t equal_mask(const uint8_t* bytes, Byte... any_of) {
    return mask_where(bytes, [=](__m128i some) {
        return (_mm_cmpeq_epi8(some, _mm_set1_epi8(char(any_of))) | ...);
    });
}

template <typename... Byte>
inline uint64_t non_ascii_mask(const uint8_t* bytes, Byte... or_any_of) {
    return mask_where(bytes, [=](__m128i some) {
        return (some | ... | _mm_cmpeq_epi8(some, _mm_set1_epi8(char(or_any_of))));
    });
}

inline uint64_t at_least_mask(const uint8_t* bytes, uint8_t least) {
    return mask_where(bytes, [=](__m128i some) {
        return _mm_cmpeq_epi8(_mm_max_epu8(some, _mm_set1_epi8(char(least))), some);
    });
}

// Of 32 bytes.
inline uint64_t differing_bytes(const uint8_t* a, const uint8_t* b) {
    auto same = [=](int lane) {
        return uint32_t(_mm_movemask_epi8(
            _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(a) + lane),
                           _mm_loadu_si128(reinterpret_cast<const __m128i*>(b) + lane))));
    };
    return ~(same(0) | same(1) << 16);
}

inline uint32_t equal_of_eight(const uint32_t* eight, uint32_t value) {
    auto same = [=](int lane) {
        __m128i four = _mm_loadu_si128(reinterpret_cast<const __m128i*>(eight) + lane);
        return _mm_cmpeq_epi32(four, _mm_set1_epi32(int(value)));
    };
    return _mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(same(0), same(1)), __m128i{}));
}

#elif defined(FASTMR_NEON)

// NEON has no movemask: give each byte its bit's weight, then add neighbours three times.
template <typename Test>
inline uint64_t mask_where(const uint8_t* bytes, Test test) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    auto lane = [&](int i) { return vandq_u8(test(vld1q_u8(bytes + 16 * i)), weights); };
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(lane(0), lane(1)), vpaddq_u8(lane(2), lane(3)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

template <typename... Byte>
inline uint64_t equal_mask(const uint8_t* bytes, Byte... any_of) {
    return mask_where(bytes, [=](uint8x16_t some) {
        return (vceqq_u8(some, vdupq_n_u8(uint8_t(any_of))) | ...);
    });
}

template <typename... Byte>
inline uint64_t non_ascii_mask(const uint8_t* bytes, Byte... or_any_of) {
    return mask_where(bytes, [=](uint8x16_t some) {
        uint8x16_t high = vcgtq_u8(some, vdupq_n_u8(127));
        return (high | ... | vceqq_u8(some, vdupq_n_u8(uint8_t(or_any_of))));
    });
}

inline uint64_t at_least_mask(const uint8_t* bytes, uint8_t least) {
    return mask_where(bytes, [=](uint8x16_t some) { return vcgeq_u8(some, vdupq_n_u8(least)); });
}

inline uint64_t differing_bytes(const uint8_t* a, const uint8_t* b) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    auto lane = [&](int i) {
        return vbicq_u8(weights, vceqq_u8(vld1q_u8(a + 16 * i), vld1q_u8(b + 16 * i)));
    };
    uint8x16_t sums = vpaddq_u8(lane(0), lane(1));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

inline uint32_t equal_of_eight(const uint32_t* eight, uint32_t value) {
    const uint16x8_t weights = {1, 2, 4, 8, 16, 32, 64, 128};
    auto same = [=](int i) {
        return vreinterpretq_u16_u32(vceqq_u32(vld1q_u32(eight + 4 * i), vdupq_n_u32(value)));
    };
    return vaddvq_u16(vandq_u16(vuzp1q_u16(same(0), same(1)), weights));
}

#else

template <typename Test>
inline uint64_t mask_where(const uint8_t* bytes, Test test) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i++) mask |= uint64_t(test(bytes[i])) << i;
    return mask;
}

template <typename... Byte>
inline uint64_t equal_mask(const uint8_t* bytes, Byte... any_of) {
    return mask_where(bytes, [=](uint8_t byte) { return ((byte == uint8_t(any_of)) || ...); });
}

template <typename... Byte>
inline uint64_t non_ascii_mask(const uint8_t* bytes, Byte... or_any_of) {
    return mask_where(bytes, [=](uint8_t byte) {
        return ((byte > 127) || ... || (byte == uint8_t(or_any_of)));
    });
}

inline uint64_t at_least_mask(const uint8_t* bytes, uint8_t least) {
    return mask_where(bytes, [=](uint8_t byte) { return byte >= least; });
}

inline uint64_t differing_bytes(const uint8_t* a, const uint8_t* b) {
    uint64_t mask = 0;
    for (int i = 0; i < 32; i++) mask |= uint64_t(a[i] != b[i]) << i;
    return mask;
}

inline uint32_t equal_of_eight(const uint32_t* eight, uint32_t value) {
    uint32_t mask = 0;
    for (int i = 0; i < 8; i++) mask |= uint32_t(eight[i] == value) << i;
    return mask;
}

#endif

// The position of the lowest set bit, or anything if there is none.
inline uint32_t lowest_bit_if_any(uint64_t mask) {
#if defined(FASTMR_SSE2) && defined(__x86_64__)
    asm("rep bsf %0, %0" : "+r"(mask) : : "cc");  // A test for zero would cost a third more.
    return uint32_t(mask);
#else
    return mask ? __builtin_ctzll(mask) : 64;
#endif
}

// Append the positions of the set bits. Writing in fixed strides, and up to 16 places past the
// last one, spares a mispredicted branch for each mask.
inline uint32_t* list_bits(uint64_t mask, uint32_t base, uint32_t* out) {
    uint32_t* end = out + __builtin_popcountll(mask);
    for (int i = 0; i < 4; i++, mask &= mask - 1) *out++ = base + lowest_bit_if_any(mask);
    while (mask) {
        for (int i = 0; i < 10; i++, mask &= mask - 1) *out++ = base + lowest_bit_if_any(mask);
    }
    return end;
}

}  // namespace fastmr

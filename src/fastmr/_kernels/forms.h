// Wider instructions, chosen when the program runs.
//
// A kernel takes its form as a first argument. FASTMR_IN_BEST_FORM compiles it once for each form,
// with all that it calls inlined and the form a constant, and calls the best that this CPU has. So
// the kernel is written once, and its plain loops are vectorised for each form too.
#pragma once
#include "simd.h"

#if defined(FASTMR_SSE2) && defined(__x86_64__)
#define FASTMR_WIDE
#include <immintrin.h>
#define FASTMR_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#define FASTMR_AVX512 \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,avx512bw,avx512vl,avx512dq,avx512vbmi2")))
#endif

namespace fastmr {

enum Form { PLAIN_FORM, AVX2_FORM, AVX512_FORM };

inline int widest_form() {
#ifdef FASTMR_WIDE
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return PLAIN_FORM;
    // VBMI2 came with the first CPUs that 512-bit instructions do not slow down.
    bool has_512 = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
    return has_512 ? AVX512_FORM : AVX2_FORM;
#else
    return PLAIN_FORM;
#endif
}

static int chosen_form = widest_form();  // Each extension has its own.

static inline int choose_form(int form) {
    return chosen_form = form < PLAIN_FORM || form > widest_form() ? widest_form() : form;
}

#ifdef FASTMR_WIDE

// With `high`, the mask also has the bytes that are not ASCII.
template <bool high, typename... Byte>
FASTMR_AVX2 inline uint64_t mask_256(const uint8_t* bytes, Byte... any_of) {
    uint64_t mask = 0;
    for (int lane = 0; lane < 2; lane++) {
        __m256i some = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes) + lane);
        __m256i found = high ? some : _mm256_setzero_si256();
        found = (found | ... | _mm256_cmpeq_epi8(some, _mm256_set1_epi8(char(any_of))));
        mask |= uint64_t(uint32_t(_mm256_movemask_epi8(found))) << (32 * lane);
    }
    return mask;
}

template <bool high, typename... Byte>
FASTMR_AVX512 inline uint64_t mask_512(const uint8_t* bytes, Byte... any_of) {
    __m512i all = _mm512_loadu_si512(bytes);
    uint64_t mask = high ? _mm512_movepi8_mask(all) : 0;
    return (mask | ... | _mm512_cmpeq_epi8_mask(all, _mm512_set1_epi8(char(any_of))));
}

FASTMR_AVX512 inline uint32_t* list_bits_512(uint64_t mask, uint32_t base, uint32_t* out) {
    const uint64_t step = 0x0808080808080808, first = 0x0706050403020100;
    const __m512i counting = __m512i{0, 1, 2, 3, 4, 5, 6, 7} * step + first;
    __m512i places = _mm512_maskz_compress_epi8(mask, counting);
    uint32_t* end = out + __builtin_popcountll(mask);
    do {  // Twice, so that the usual counts do not lie either side of a branch.
        for (int i = 0; i < 2; i++, out += 16) {
            __m128i sixteen;
            std::memcpy(&sixteen, &places, 16);
            __m512i wide = _mm512_maskz_cvtepu8_epi32(0xFFFF, sixteen);
            _mm512_storeu_si512(out, _mm512_add_epi32(wide, _mm512_set1_epi32(base)));
            places = _mm512_maskz_alignr_epi32(0xFFFF, places, places, 4);
        }
    } while (out < end);
    return end;
}

template <typename Kernel>
FASTMR_AVX2 __attribute__((flatten)) auto run_256(Kernel kernel) { return kernel(AVX2_FORM); }

template <typename Kernel>
FASTMR_AVX512 __attribute__((flatten)) auto run_512(Kernel kernel) { return kernel(AVX512_FORM); }

#endif

template <typename Kernel>
__attribute__((flatten)) auto run_plainly(Kernel kernel) { return kernel(PLAIN_FORM); }

template <typename Kernel>
inline auto run_in_best_form(Kernel kernel) {
#ifdef FASTMR_WIDE
    if (chosen_form == AVX512_FORM) return run_512(kernel);
    if (chosen_form == AVX2_FORM) return run_256(kernel);
#endif
    return run_plainly(kernel);
}

#define FASTMR_IN_BEST_FORM(kernel, ...) \
    fastmr::run_in_best_form([&](int form) { return kernel(form, __VA_ARGS__); })

template <typename... Byte>
inline uint64_t equal_mask_in([[maybe_unused]] int form, const uint8_t* bytes, Byte... any_of) {
#ifdef FASTMR_WIDE
    if (form == AVX512_FORM) return mask_512<false>(bytes, any_of...);
    if (form == AVX2_FORM) return mask_256<false>(bytes, any_of...);
#endif
    return equal_mask(bytes, any_of...);
}

template <typename... Byte>
inline uint64_t non_ascii_mask_in([[maybe_unused]] int form, const uint8_t* bytes,
                                  Byte... or_any_of) {
#ifdef FASTMR_WIDE
    if (form == AVX512_FORM) return mask_512<true>(bytes, or_any_of...);
    if (form == AVX2_FORM) return mask_256<true>(bytes, or_any_of...);
#endif
    return non_ascii_mask(bytes, or_any_of...);
}

inline uint32_t* list_bits_in([[maybe_unused]] int form, uint64_t mask, uint32_t base,
                              uint32_t* out) {
#ifdef FASTMR_WIDE
    if (form == AVX512_FORM) return list_bits_512(mask, base, out);
#endif
    return list_bits(mask, base, out);
}

}  // namespace fastmr

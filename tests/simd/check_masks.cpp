// Checks simd.h and forms.h against byte-by-byte loops, in each form that the CPU has.
// `make test-simd` builds it once per instruction set.
#include <cstdio>
#include <cstdlib>
#include <random>

#include "forms.h"

template <typename Test>
void expect(const char* name, uint64_t mask, const uint8_t* bytes, Test test) {
    for (int i = 0; i < 64; i++) {
        if ((mask >> i & 1) != test(bytes[i])) {
            std::printf("%s is wrong for byte 0x%02x at position %d\n", name, bytes[i], i);
            std::exit(1);
        }
    }
    if (mask && fastmr::lowest_bit_if_any(mask) != uint32_t(__builtin_ctzll(mask))) {
        std::puts("lowest_bit_if_any is wrong");
        std::exit(1);
    }
}

void check_list(int form, uint64_t mask) {
    uint32_t listed[64 + 32];
    uint32_t* end = fastmr::list_bits_in(form, mask, 1000, listed);
    uint32_t* next = listed;
    bool is_right = end - listed == __builtin_popcountll(mask);
    for (uint32_t i = 0; i < 64; i++) is_right &= !(mask >> i & 1) || *next++ == 1000 + i;
    if (!is_right) {
        std::puts("list_bits is wrong");
        std::exit(1);
    }
}

void check_in(int form, const uint8_t* bytes, uint8_t a, uint8_t b, uint8_t c) {
    check_list(form, fastmr::equal_mask(bytes, a, b));
    expect("equal_mask of one", fastmr::equal_mask_in(form, bytes, a), bytes,
           [=](uint8_t byte) { return byte == a; });
    expect("equal_mask of three", fastmr::equal_mask_in(form, bytes, a, b, c), bytes,
           [=](uint8_t byte) { return byte == a || byte == b || byte == c; });
    expect("non_ascii_mask", fastmr::non_ascii_mask_in(form, bytes), bytes,
           [](uint8_t byte) { return byte >= 0x80; });
    expect("non_ascii_mask with two more", fastmr::non_ascii_mask_in(form, bytes, a, b), bytes,
           [=](uint8_t byte) { return byte >= 0x80 || byte == a || byte == b; });
    expect("at_least_mask", fastmr::at_least_mask(bytes, a), bytes,
           [=](uint8_t byte) { return byte >= a; });
    uint32_t words[8], same = 0;
    uint64_t differing = 0;
    std::memcpy(words, bytes, sizeof words);
    for (int i = 0; i < 8; i++) same |= uint32_t(words[i] == words[b % 8]) << i;
    for (int i = 0; i < 32; i++) differing |= uint64_t(bytes[i] != bytes[32 + i]) << i;
    if (fastmr::equal_of_eight(words, words[b % 8]) != same ||
        fastmr::differing_bytes(bytes, bytes + 32) != differing) {
        std::puts("equal_of_eight or differing_bytes is wrong");
        std::exit(1);
    }
}

void check(const uint8_t* bytes, uint8_t a, uint8_t b, uint8_t c) {
    for (int form = 0, widest = fastmr::widest_form(); form <= widest; form++) {
        fastmr::chosen_form = form;
        FASTMR_IN_BEST_FORM(check_in, bytes, a, b, c);
    }
}

int main() {
    std::mt19937 random(7);
    uint8_t buffer[128];
    int blocks = 0;

    // Each byte value alone at each position, among bytes that differ only in the sign bit.
    for (int value = 0; value < 256; value++) {
        for (int position = 0; position < 64; position++, blocks++) {
            std::memset(buffer, value ^ 0x80, 64);
            buffer[position] = value;
            check(buffer, value, '\n', '\r');
        }
    }

    // Random blocks at every alignment, from few values (dense masks) to all (sparse ones).
    for (int values : {1, 2, 5, 256}) {
        for (int round = 0; round < 5000; round++, blocks++) {
            uint8_t lowest = random();
            for (uint8_t& byte : buffer) byte = lowest + random() % values;
            check(buffer + round % 64, buffer[0], buffer[1], buffer[2]);
        }
    }
    std::printf("%d blocks agree, in each of %d forms\n", blocks, fastmr::widest_form() + 1);
}

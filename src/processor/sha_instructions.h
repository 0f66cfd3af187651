/* SHA-256 by the processor's own instructions. The second function adds one block to a state, and
 * may be called only if the first has returned true. */
#ifndef VMSCOPE_PROCESSOR_SHA_INSTRUCTIONS_H
#define VMSCOPE_PROCESSOR_SHA_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* The answer is kept, because a virtual machine takes tens of microseconds to give it. */
static inline bool vms__has_sha_instructions(void) {
    enum { UNASKED, ABSENT, PRESENT };
    static int known;
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    unsigned features = 0, unused;
    if (answer == UNASKED) {
        __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
        answer = features & bit_SHA ? PRESENT : ABSENT;
        __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    }
    return answer == PRESENT;
}

typedef uint32_t vms__four_words __attribute__((vector_size(16)));
typedef int vms__four_ints __attribute__((vector_size(16)));

#define VMS__INTS(words) ((vms__four_ints)(words))

/* The instructions keep the state in two halves, and each does two rounds. */
__attribute__((target("sha,sse4.1"))) static inline void
vms__sha256_by_instructions(uint32_t state[8], const uint8_t *bytes,
                            const uint32_t round_constants[64]) {
    vms__four_ints abef = VMS__INTS(((vms__four_words){state[5], state[4], state[1], state[0]}));
    vms__four_ints cdgh = VMS__INTS(((vms__four_words){state[7], state[6], state[3], state[2]}));
    vms__four_words words[16];
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++) {
        if (i < 4) {
            uint32_t raw[4];
            memcpy(raw, bytes + i * sizeof raw, sizeof raw);
            words[i] = (vms__four_words){__builtin_bswap32(raw[0]), __builtin_bswap32(raw[1]),
                                         __builtin_bswap32(raw[2]), __builtin_bswap32(raw[3])};
        } else {
            vms__four_words sum = (vms__four_words)__builtin_ia32_sha256msg1(
                                      VMS__INTS(words[i - 4]), VMS__INTS(words[i - 3])) +
                                  (vms__four_words){words[i - 2][1], words[i - 2][2],
                                                    words[i - 2][3], words[i - 1][0]};
            words[i] =
                (vms__four_words)__builtin_ia32_sha256msg2(VMS__INTS(sum), VMS__INTS(words[i - 1]));
        }
        vms__four_words input;
        memcpy(&input, round_constants + 4 * i, sizeof input);
        input += words[i];
        vms__four_words later_input = {input[2], input[3], input[2], input[3]};
        cdgh = __builtin_ia32_sha256rnds2(cdgh, abef, VMS__INTS(input));
        abef = __builtin_ia32_sha256rnds2(abef, cdgh, VMS__INTS(later_input));
    }
    const int sums[8] = {abef[3], abef[2], cdgh[3], cdgh[2], abef[1], abef[0], cdgh[1], cdgh[0]};
    for (int i = 0; i < 8; i++)
        state[i] += (uint32_t)sums[i];
}
#else
static inline bool vms__has_sha_instructions(void) { return false; }

static inline void vms__sha256_by_instructions(uint32_t state[8], const uint8_t *bytes,
                                               const uint32_t round_constants[64]) {
    (void)state, (void)bytes, (void)round_constants;
}
#endif

#endif

#include "base/sha256.h"

#include <string.h>

#include "processor/sha_instructions.h"

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotated(uint32_t word, unsigned bits) { return word >> bits | word << (32 - bits); }

static void add_block(uint32_t state[8], const uint8_t *bytes) {
    uint32_t words[64];
    for (int i = 0; i < 16; i++, bytes += 4)
        words[i] = (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 |
                   bytes[3];
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint32_t far = words[i - 15], near = words[i - 2];
            words[i] = words[i - 16] + (rotated(far, 7) ^ rotated(far, 18) ^ far >> 3) +
                       words[i - 7] + (rotated(near, 17) ^ rotated(near, 19) ^ near >> 10);
        }
        uint32_t first = h + (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) +
                         (g ^ (e & (f ^ g))) + round_constants[i] + words[i];
        uint32_t second =
            (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) | (c & (a | b)));
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    const uint32_t sums[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++)
        state[i] += sums[i];
}

vms__sha256 vms__sha256_begin(void) {
    return (vms__sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                   0x9b05688c, 0x1f83d9ab, 0x5be0cd19},
                         .uses_sha_instructions = vms__has_sha_instructions()};
}

void vms__sha256_add(vms__sha256 *hash, const void *bytes, size_t size) {
    for (const uint8_t *at = bytes; size;) {
        size_t held = hash->size % sizeof hash->block, room = sizeof hash->block - held;
        size_t taken = size < room ? size : room;
        const uint8_t *block = taken == sizeof hash->block ? at : hash->block;
        if (block != at)
            memcpy(hash->block + held, at, taken);
        if (taken == room && hash->uses_sha_instructions)
            vms__sha256_by_instructions(hash->state, block, round_constants);
        else if (taken == room)
            add_block(hash->state, block);
        hash->size += taken;
        at += taken;
        size -= taken;
    }
}

void vms__sha256_end(vms__sha256 *hash, uint8_t digest[VMS__SHA256_SIZE]) {
    static const uint8_t padding[sizeof hash->block] = {0x80};
    uint8_t bits[8];
    for (int i = 0; i < 8; i++)
        bits[i] = (uint8_t)(hash->size * 8 >> (56 - 8 * i));
    vms__sha256_add(hash, padding, sizeof padding - (hash->size + sizeof bits) % sizeof padding);
    vms__sha256_add(hash, bits, sizeof bits);
    for (int i = 0; i < VMS__SHA256_SIZE; i++)
        digest[i] = (uint8_t)(hash->state[i / 4] >> (24 - 8 * (i % 4)));
}

#include "format/crc32.h"

#include <pthread.h>

/* Eight tables let the loop take eight bytes at a step, which keeps up with a trace. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? (crc >> 1) ^ 0xedb88320U : crc >> 1;
        crc_tables[0][byte] = crc;
    }
    for (int table = 1; table < 8; table++)
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t before = crc_tables[table - 1][byte];
            crc_tables[table][byte] = (before >> 8) ^ crc_tables[0][before & 0xff];
        }
}

uint32_t vms__crc32(const void *data, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_tables);

    const uint8_t *at = data;
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; size -= 8, at += 8)
        crc = crc_tables[7][at[0] ^ (crc & 0xff)] ^ crc_tables[6][at[1] ^ ((crc >> 8) & 0xff)] ^
              crc_tables[5][at[2] ^ ((crc >> 16) & 0xff)] ^ crc_tables[4][at[3] ^ (crc >> 24)] ^
              crc_tables[3][at[4]] ^ crc_tables[2][at[5]] ^ crc_tables[1][at[6]] ^
              crc_tables[0][at[7]];
    for (; size; size--, at++)
        crc = (crc >> 8) ^ crc_tables[0][(crc ^ *at) & 0xff];
    return ~crc;
}

#include "format/range_coder.h"

enum { HALF = 1 << 15, WIDTH_BITS = 6, LONGEST_MEMORY = 62, CODE_BYTES = 4 };

static uint8_t next_byte(vms__range_coder *coder) {
    coder->is_broken |= coder->in.at == coder->in.end;
    return coder->is_broken ? 0 : *coder->in.at++;
}

static void shift_out_byte(vms__range_coder *coder) {
    if (coder->out)
        vms__chunk_raw(coder->out, &(uint8_t){(uint8_t)(coder->low >> 24)}, 1);
    else
        coder->code = coder->code << 8 | next_byte(coder);
    coder->low <<= 8;
    coder->high = coder->high << 8 | 0xff;
}

vms__range_coder vms__range_write(vms__encoder *out) {
    return (vms__range_coder){.out = out, .high = UINT32_MAX};
}

vms__range_coder vms__range_read(vms__span in) {
    vms__range_coder coder = {.in = in, .high = UINT32_MAX};
    for (int i = 0; i < CODE_BYTES; i++)
        shift_out_byte(&coder);
    return coder;
}

void vms__range_end(vms__range_coder *coder) {
    for (int i = 0; i < CODE_BYTES; i++)
        shift_out_byte(coder);
}

/* `middle` is below `high` however narrow the range, so either bit leaves a range. */
static inline bool code_with_chance(vms__range_coder *coder, uint32_t chance, bool bit) {
    uint32_t middle = coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * chance >> 16);
    if (!coder->out)
        bit = coder->code <= middle;
    if (bit)
        coder->high = middle;
    else
        coder->low = middle + 1;
    while (!((coder->low ^ coder->high) >> 24))
        shift_out_byte(coder);
    return bit;
}

static inline bool code_and_learn(vms__range_coder *coder, vms__odds *odds, bool bit) {
    bit = code_with_chance(coder, (uint32_t)(HALF + odds->lean), bit);
    int goal = bit ? HALF - 1 : 1 - HALF;
    odds->lean = (int16_t)(odds->lean + (goal - odds->lean) / (odds->seen + 2));
    odds->seen += odds->seen < LONGEST_MEMORY;
    return bit;
}

uint64_t vms__range_number(vms__range_coder *coder, vms__number_model *model, uint64_t value) {
    if (!code_and_learn(coder, &model->widths[0], value))
        return 0;
    unsigned below_top = value ? 63 - (unsigned)__builtin_clzll(value) : 0, branch = 1;
    for (unsigned at = WIDTH_BITS; at--;)
        branch = branch << 1 | code_and_learn(coder, &model->widths[branch], below_top >> at & 1);
    below_top = branch - (1 << WIDTH_BITS);
    uint64_t result = 1;
    for (unsigned at = below_top; at--;) {
        bool bit = value >> at & 1;
        result =
            result << 1 | (result < 1 << VMS__LEARNT_BITS
                               ? code_and_learn(coder, &model->top_bits[below_top][result], bit)
                               : code_with_chance(coder, HALF, bit));
    }
    return result;
}

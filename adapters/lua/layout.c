#include "layout.h"

int vm_line(const vm_proto *proto, const vm_instruction *instruction) {
    ptrdiff_t index = instruction - proto->code;
    if (!proto->lines || index < 0 || index >= proto->line_count)
        return 0;
#if LUA_VERSION_NUM <= 503
    return proto->lines[index];
#else
    int low = 0, high = proto->anchor_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (proto->anchors[middle].index <= index)
            low = middle + 1;
        else
            high = middle;
    }
    vm_line_anchor at = low ? proto->anchors[low - 1] : (vm_line_anchor){-1, proto->line};
    while (at.index < index)
        at.line += proto->lines[++at.index];
    return at.line;
#endif
}

const char *vm_text(const vm_string *string, size_t *length) {
    bool is_short = LUA_VERSION_NUM >= 503 && string->tag == LUA_TSTRING;
    *length = is_short ? (size_t)string->short_length : string->length;
#if LUA_VERSION_NUM >= 505
    return is_short ? (const char *)&string->long_text : string->long_text;
#else
    return (const char *)(string + 1);
#endif
}

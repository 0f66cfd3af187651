#include "text.h"

bool read_directly(void *into, const void *from, size_t size) {
    memcpy(into, from, size);
    return true;
}

/* The string may end just before a page that is not mapped, so no piece crosses into the next. */
bool text_read_c(char *buffer, size_t size, const char *string, memory_reader *read) {
    const size_t alignment = read == read_directly ? 1 : 128;
    size_t length = 0;
    for (bool has_ended = false; !has_ended && length + 1 < size;) {
        size_t piece =
            Py_MIN(alignment - (uintptr_t)(string + length) % alignment, size - 1 - length);
        if (!read(buffer + length, string + length, piece))
            return false;
        has_ended = memchr(buffer + length, 0, piece) != NULL;
        length += piece;
    }
    buffer[length] = '\0';
    return true;
}

static bool is_string(const PyObject *object, memory_reader *read) {
    PyObject header;
    unsigned long flags;
    return object && read(&header, object, sizeof header) && object_seems_alive(&header) &&
           (header.ob_type == &PyUnicode_Type ||
            (read(&flags, &header.ob_type->tp_flags, sizeof flags) &&
             flags & Py_TPFLAGS_UNICODE_SUBCLASS));
}

static char *put_character(char *out, Py_UCS4 character) {
    if (character == 0) {
        *out++ = '?';
    } else if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out++ = (char)character;
    } else {
        int continuations = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
        *out++ = (char)(0xff80 >> continuations | character >> 6 * continuations);
        while (continuations--)
            *out++ = (char)(0x80 | (character >> 6 * continuations & 0x3f));
    }
    return out;
}

static const void *characters_of(const PyObject *string, const PyASCIIObject *header,
                                 memory_reader *read) {
    if (header->state.compact)
        return (const char *)string +
               (header->state.ascii ? sizeof(PyASCIIObject) : sizeof(PyCompactUnicodeObject));
    const void *characters = NULL;
    read(&characters, &((const PyUnicodeObject *)string)->data, sizeof characters);
    return characters;
}

bool text_read(char buffer[TEXT_SIZE], const PyObject *string, memory_reader *read) {
    PyASCIIObject header;
    if (!is_string(string, read) || !read(&header, string, sizeof header) || header.length < 0)
        return false;
    unsigned width = header.state.kind;
    if (width != 1 && width != 2 && width != 4)
        return false;

    union {
        Py_UCS1 narrow[TEXT_SIZE];
        Py_UCS2 medium[TEXT_SIZE / 2];
        Py_UCS4 wide[TEXT_SIZE / 4];
    } copy;
    size_t length = Py_MIN((size_t)header.length, TEXT_SIZE / width);
    const void *characters = characters_of(string, &header, read);
    if (!characters || !read(&copy, characters, length * width))
        return false;

    const size_t longest_character = 4;
    char *out = buffer;
    for (size_t i = 0; i < length && out + longest_character < buffer + TEXT_SIZE; i++)
        out = put_character(out, width == 1   ? copy.narrow[i]
                                 : width == 2 ? copy.medium[i]
                                              : copy.wide[i]);
    *out = '\0';
    return true;
}

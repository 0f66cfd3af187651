#include "read/source_file.h"

#include <string.h>
#include <sys/stat.h>

static source_verdict judge(const model *profile, const char *path, const char *bytes, size_t size,
                            struct timespec modified) {
    const char *recorded = profile->digests ? g_hash_table_lookup(profile->digests, path) : NULL;
    if (recorded) {
        g_autofree char *digest =
            g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, size);
        return strcmp(digest, recorded) == 0 ? SOURCE_PROVEN : SOURCE_CHANGED;
    }
    uint64_t modified_ns = (uint64_t)modified.tv_sec * 1000000000 + (uint64_t)modified.tv_nsec;
    return modified_ns > profile->realtime_ns ? SOURCE_NEWER : SOURCE_UNPROVEN;
}

source_file source_file_read(const model *profile, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    struct stat status;
    g_autofree char *bytes = NULL;
    gsize size;
    /* A pipe or a device could block, or never end. Files under /proc claim to be empty. */
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > VMS__LARGEST_SOURCE || !g_file_get_contents(path, &bytes, &size, NULL) ||
        strlen(bytes) != size)
        return (source_file){.verdict = SOURCE_UNREADABLE};
    source_file file = {judge(profile, path, bytes, size, status.st_mtim), NULL, status.st_mode};
    size_t skipped = g_str_has_prefix(bytes, byte_order_mark) ? strlen(byte_order_mark) : 0;
    if (file.verdict != SOURCE_CHANGED)
        file.text = g_strdup(bytes + skipped);
    return file;
}

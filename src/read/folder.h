/* The files that rotation wrote, as one profile. Times are nanoseconds since 1970. */
#ifndef VMSCOPE_READ_FOLDER_H
#define VMSCOPE_READ_FOLDER_H

#include "read/model.h"

typedef struct profile_folder profile_folder;

/* Lists a folder, and opens none of its files. Any other path is a folder of that one file. */
profile_folder *folder_open(const char *path, GError **error);
void folder_free(profile_folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_folder, folder_free)

/* The first and the last moment recorded, or 0 if there is none. Each reads a file. */
uint64_t folder_start_ns(profile_folder *folder);
uint64_t folder_end_ns(profile_folder *folder);

/* Joins the files that hold any of a stretch. 0 leaves an end open. Fills in `calendar`, which
 * model_load_bytes needs beside the bytes, and which the caller clears also after a failure. */
GBytes *folder_read(profile_folder *folder, uint64_t from_ns, uint64_t to_ns,
                    model_calendar *calendar, GError **error);
void calendar_clear(model_calendar *calendar);

#endif

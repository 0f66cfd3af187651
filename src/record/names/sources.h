/* The digests of the program's script files, by which a report knows the source that ran.
 * Every function here needs the writer's lock. */
#ifndef VMSCOPE_RECORD_NAMES_SOURCES_H
#define VMSCOPE_RECORD_NAMES_SOURCES_H

#include "format/encode.h"

/* For a new stream, whose relative paths start at the working directory. */
void vms__sources_begin(void);

/* Makes every digest due to be written, for a stream that is new or has lost them. */
void vms__sources_repeat(void);

/* The same, but each only once it has been noted again. */
void vms__sources_put_off(void);

/* `file` is an interned text. Touches no file, so the registry's lock may be held. */
void vms__sources_note(const char *file);

/* Forgets the files whose texts are about to be freed. Needs the registry's lock too. */
void vms__sources_drop_lapsing(void);

/* Reads the files that were noted since the last call, and writes the digests that are due. */
void vms__sources_write(vms__encoder *encoder, bool may_pack);

#endif

#ifndef VMSCOPE_STREAM_RING_PATH_H
#define VMSCOPE_STREAM_RING_PATH_H

/* The path of the ring file that a profile names, for free; or NULL if there is no such file. */
char *vms__ring_path(const char *profile, const char *name);

#endif

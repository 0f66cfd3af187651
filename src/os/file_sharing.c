#include "os/file_sharing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

mode_t vms__file_widest_mode(int descriptor, const struct stat *source) {
    struct stat own;
    bool same_group = fstat(descriptor, &own) == 0 && own.st_gid == source->st_gid;
    bool group_reads = source->st_mode & S_IRGRP, others_read = source->st_mode & S_IROTH;
    /* If the two files have different groups, a member of one group may be among the "others" of
     * the second file. */
    if (!same_group)
        group_reads = others_read = group_reads && others_read;
    return S_IRWXU | (group_reads ? S_IRWXG : 0) | (others_read ? S_IRWXO : 0);
}

mode_t vms__file_take_owner(int descriptor, const struct stat *replaced) {
    struct stat own;
    /* A sandbox may end a process that changes an owner, so it is tried only where it is needed. */
    bool same = fstat(descriptor, &own) == 0 && own.st_uid == replaced->st_uid &&
                own.st_gid == replaced->st_gid;
    bool keeps_group = same || fchown(descriptor, replaced->st_uid, replaced->st_gid) == 0 ||
                       fchown(descriptor, (uid_t)-1, replaced->st_gid) == 0;
    return replaced->st_mode & (keeps_group ? 0777 : vms__file_widest_mode(descriptor, replaced));
}

static struct flock lock_of_byte(short type, off_t byte) {
    return (struct flock){.l_type = type, .l_start = byte, .l_len = 1};
}

bool vms__file_become_carrier(int descriptor, bool waits) {
    struct flock lock = lock_of_byte(F_WRLCK, VMS__BYTE_OF_CARRIER);
    return fcntl(descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &lock) == 0;
}

bool vms__file_is_full_spool(int descriptor) {
    enum { BYTES_PER_BLOCK = 512 };
    struct stat about;
    struct flock lock = lock_of_byte(F_RDLCK, VMS__BYTE_OF_CARRIER);
    return fstat(descriptor, &about) == 0 &&
           about.st_blocks >= VMS__FULLEST_SPOOL / BYTES_PER_BLOCK &&
           fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

void vms__file_mark_in_use(int descriptor, bool in_use) {
    struct flock lock = lock_of_byte(in_use ? F_RDLCK : F_UNLCK, VMS__FIRST_BYTE_OF_USE);
    fcntl(descriptor, F_SETLK, &lock);
}

void *vms__file_hold_in_use(int descriptor) {
    struct flock lock = lock_of_byte(F_RDLCK, VMS__FIRST_BYTE_OF_USE);
    fcntl(descriptor, F_OFD_SETLK, &lock);
    void *hold = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    if (hold == MAP_FAILED)
        return NULL;
    madvise(hold, 1, MADV_DONTFORK);
    return hold;
}

void vms__file_end_hold(void *hold) {
    if (hold)
        munmap(hold, 1);
}

bool vms__file_is_in_use(int descriptor) {
    struct flock lock = lock_of_byte(F_WRLCK, VMS__FIRST_BYTE_OF_USE);
    return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* What the processes of a run wrote after its command was killed. */
#ifndef VMSCOPE_CLI_ROTATION_RECOVERY_H
#define VMSCOPE_CLI_ROTATION_RECOVERY_H

/* Moves whatever such runs left in their spools to the files in `folder`, and tells the user. It
 * does nothing if that is not a folder. */
void recovery_complete_folder(const char *folder);

#endif

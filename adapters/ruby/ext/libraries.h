/* Finds the folders of installed gems from the paths of their code, as that code is first met. */
#ifndef VMSCOPE_RUBY_LIBRARIES_H
#define VMSCOPE_RUBY_LIBRARIES_H

/* Notes the folder of gems that holds this source file, if any. Allocates no Ruby object. */
void libraries_note_file(const char *path);

/* Tells the recording of the folders that it has not heard of. */
void libraries_report(void);

/* For a new recording. */
void libraries_start(void);

#endif

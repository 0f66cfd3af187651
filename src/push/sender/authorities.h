#ifndef VMSCOPE_PUSH_SENDER_AUTHORITIES_H
#define VMSCOPE_PUSH_SENDER_AUTHORITIES_H

/* The system's file of trusted certificates, or NULL to leave the choice to libcurl. A libcurl that
 * was built for another system, as the one in a package is, looks for them in the wrong place. */
const char *authorities_of_system(void);

#endif

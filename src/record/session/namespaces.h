#ifndef VMSCOPE_RECORD_SESSION_NAMESPACES_H
#define VMSCOPE_RECORD_SESSION_NAMESPACES_H

/* Redirects unshare and setns, so that the recorder's threads do not make them fail. */
void vms__namespaces_watch(void);

#endif

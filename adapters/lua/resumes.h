/* Follows the coroutines that a host or a C module resumes. */
#ifndef VML_RESUMES_H
#define VML_RESUMES_H

/* Redirects the process's calls of lua_resume, the first time. */
void vml_resumes_watch(void);

#endif

# CPack runs this on the files that it has staged. cmake/static_plumbing.cmake says why.

file(GLOB_RECURSE staged "${CPACK_TEMPORARY_DIRECTORY}/vmscope")
list(FILTER staged INCLUDE REGEX "/bin/vmscope$")
file(COPY_FILE "${CPACK_VMSCOPE_COMMAND}" "${staged}")

add_executable(torn_reads torn_reads.c)
target_link_libraries(torn_reads PRIVATE vmscope_command)

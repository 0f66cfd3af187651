add_executable(read-trace read_trace.c)
target_link_libraries(read-trace PRIVATE vmscope::static)

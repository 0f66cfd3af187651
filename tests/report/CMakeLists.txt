add_executable(probe_depths probe_depths.c)
target_link_libraries(probe_depths PRIVATE vmscope::static)

add_executable(bench_recorder recorder.c)
target_link_libraries(bench_recorder PRIVATE vmscope::static)

add_executable(bench_sites sites.c)
target_link_libraries(bench_sites PRIVATE vmscope::static)

add_executable(probe_depths probe_depths.c)
target_link_libraries(probe_depths PRIVATE vmscope::static)

include_directories(../read)
vmscope_add_unit_tests(read_test_support)

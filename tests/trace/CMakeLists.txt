add_library(trace_support STATIC support.c)
target_link_libraries(trace_support PUBLIC vmscope_command PkgConfig::cmocka)
vmscope_add_unit_tests(trace_support)

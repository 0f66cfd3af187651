add_library(read_test_support STATIC profile_builder.c invariants.c)
target_link_libraries(read_test_support PUBLIC vmscope_command)
# Rows leave out their trailing zeros, as the format does.
target_compile_options(read_test_support PUBLIC -Wno-missing-field-initializers)

vmscope_add_unit_tests(read_test_support)

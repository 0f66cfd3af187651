add_library(read_test_support STATIC profile_builder.c invariants.c)
target_link_libraries(read_test_support PUBLIC vmscope_command)
# Rows leave out their trailing zeros, as the format does.
target_compile_options(read_test_support PUBLIC -Wno-missing-field-initializers)

vmscope_add_unit_tests(read_test_support)

# scripts/fuzz links it with libFuzzer. Here it is only compiled, for the warnings and the linter.
add_library(read_fuzz_reader OBJECT fuzz_reader.c)
target_link_libraries(read_fuzz_reader PRIVATE read_test_support)

add_executable(read_write_profile write_profile.c)
target_link_libraries(read_write_profile PRIVATE read_test_support)

add_library(record_test_support STATIC session.c)
target_link_libraries(record_test_support PUBLIC vmscope_command PkgConfig::cmocka)
vmscope_add_unit_tests(record_test_support)

foreach(call malloc calloc realloc strdup strndup mmap write pthread_create)
  target_link_options(record_test_faults PRIVATE -Wl,--wrap=${call})
endforeach()
target_link_options(record_test_exit PRIVATE -Wl,--wrap=write)
target_link_options(record_test_slow_disk PRIVATE -Wl,--wrap=write)

add_library(record_calls_back MODULE calls_back.c)
add_dependencies(record_test_names record_calls_back)
set_target_properties(record_test_names PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(record_test_names PRIVATE CALLS_BACK="$<TARGET_FILE:record_calls_back>")

# These compare times, which other tests running beside them would skew.
set_tests_properties(record/test_samples record/test_time record/test_walks
  PROPERTIES RUN_SERIAL ON)

add_dependencies(record_test_blocks native_allocating)
target_compile_definitions(record_test_blocks PRIVATE
  ALLOCATING_LIBRARY="$<TARGET_FILE:native_allocating>")

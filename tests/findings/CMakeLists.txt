include_directories(../read)
vmscope_add_unit_tests(read_test_support)

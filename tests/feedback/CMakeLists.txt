include_directories(${PROJECT_SOURCE_DIR}/src)
vmscope_add_unit_tests(vmscope::static)

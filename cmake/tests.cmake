pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
add_compile_options(${VMSCOPE_QUICK_FLAGS})

# Makes a cmocka program of each test_*.c in the current folder, linked with the given libraries.
function(vmscope_add_unit_tests)
  get_filename_component(area ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${area}_${name} ${source})
    target_link_libraries(${area}_${name} PRIVATE ${ARGN} PkgConfig::cmocka)
    add_test(NAME ${area}/${name} COMMAND ${area}_${name})
    set_tests_properties(${area}/${name} PROPERTIES TIMEOUT 300)
    add_dependencies(unit_tests ${area}_${name})
  endforeach()
endfunction()

add_custom_target(unit_tests)

# What scripts/test-aarch64 needs from C. Other builds only tell the linter about these files.
add_library(emulation SHARED EXCLUDE_FROM_ALL own_memory.c left_out.c)
target_link_libraries(emulation PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(emulation SYSTEM PRIVATE ${cmocka_INCLUDE_DIRS})
set_target_properties(emulation PROPERTIES C_VISIBILITY_PRESET default)

add_library(aarch64_work MODULE EXCLUDE_FROM_ALL programs/work.c)
target_include_directories(aarch64_work SYSTEM PRIVATE
  $<TARGET_PROPERTY:vmscope::lua5.4,INTERFACE_INCLUDE_DIRECTORIES>)
# It is built as the adapters are, and not with the flags of the tests.
set_property(TARGET aarch64_work PROPERTY COMPILE_OPTIONS "")
set_target_properties(aarch64_work PROPERTIES PREFIX "" OUTPUT_NAME work C_VISIBILITY_PRESET default)

add_custom_target(aarch64_support)
add_dependencies(aarch64_support emulation aarch64_work many_states_exported)

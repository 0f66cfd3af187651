# What tests/e2e/lua needs from C, for each version of Lua. LuaJIT loads 5.1's.
foreach(version 5.1 5.2 5.3 5.4 5.5)
  if(TARGET vmscope::lua${version})
    add_library(testlib_${version} MODULE testlib.c)
    get_target_property(headers vmscope::lua${version} INTERFACE_INCLUDE_DIRECTORIES)
    target_include_directories(testlib_${version} SYSTEM PRIVATE ${headers})
    set_target_properties(testlib_${version} PROPERTIES PREFIX "" OUTPUT_NAME testlib
      LIBRARY_OUTPUT_DIRECTORY ${version})
  endif()
endforeach()

pkg_check_modules(lua54 REQUIRED IMPORTED_TARGET lua5.4)
vmscope_add_unit_tests(vmscope::lua5.4 PkgConfig::lua54)
target_include_directories(lua_test_outline PRIVATE ${PROJECT_SOURCE_DIR}/adapters/common/lua)

# The same host with a shared Lua, and with a copy of its own that it exports.
add_executable(many_states_shared many_states.c)
target_link_libraries(many_states_shared PRIVATE PkgConfig::lua54 Threads::Threads)
add_executable(many_states_exported many_states.c)
target_include_directories(many_states_exported SYSTEM PRIVATE ${lua54_INCLUDE_DIRS})
target_link_libraries(many_states_exported PRIVATE
  -Wl,--whole-archive -l:liblua5.4.a -Wl,--no-whole-archive m Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(many_states_exported PROPERTIES ENABLE_EXPORTS ON)

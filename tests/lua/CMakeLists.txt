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

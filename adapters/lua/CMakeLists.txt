# One module for `lua`, and one library for embedders, for each version of Lua that is found.

set(VMSCOPE_LUA_EXECUTABLES "" CACHE STRING "Build for these Lua interpreters, and no others")

# LuaJIT starts from this script too.
vmscope_add_adapter_file(../common/lua/boot.lua lua/boot.lua)

set(interpreters ${VMSCOPE_LUA_EXECUTABLES})
if(NOT interpreters)
  file(GLOB interpreters /usr/bin/lua5.[1-5] /usr/local/bin/lua5.[1-5] /usr/local/bin/lua
       /usr/bin/lua ${VMSCOPE_DEPS}/lua-5.[1-5]/bin/lua)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c ../common/lua/*.c)
file(GLOB reader_sources CONFIGURE_DEPENDS dump/*.c layout.c ../common/lua/dump/*.c
     ../common/lua/labels.c ../common/lua/lexer.c ../common/lua/outline.c)

# Sets `result` to the folder beside `interpreter` that has the headers of `version`.
function(find_lua_headers interpreter version result)
  file(REAL_PATH ${interpreter} real)
  get_filename_component(bin ${real} DIRECTORY)
  get_filename_component(prefix ${bin} DIRECTORY)
  string(REPLACE "." "0" number ${version})
  string(REGEX REPLACE ".*\\." "" minor ${version})
  set(${result} "" PARENT_SCOPE)
  foreach(folder ${prefix}/include/lua${version} ${prefix}/include/lua-${version} ${prefix}/include
                 ${bin})
    if(EXISTS ${folder}/lua.h)
      file(STRINGS ${folder}/lua.h matches
           REGEX "LUA_VERSION_NUM[ \t]+${number}|LUA_VERSION_MINOR_N[ \t]+${minor}")
      if(matches)
        set(${result} ${folder} PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

foreach(interpreter IN LISTS interpreters)
  execute_process(COMMAND ${interpreter} -v OUTPUT_VARIABLE banner ERROR_VARIABLE banner)
  set(headers "")
  if(banner MATCHES "^Lua (5\\.[1-5])")
    set(version ${CMAKE_MATCH_1})
    find_lua_headers(${interpreter} ${version} headers)
  endif()
  if(NOT headers AND VMSCOPE_LUA_EXECUTABLES)
    message(FATAL_ERROR "${interpreter} is not Lua 5.1 to 5.5, or its lua.h is not installed")
  endif()
  set(name lua${version})
  if(NOT headers OR TARGET ${name}_objects)
    continue()
  endif()

  add_library(${name}_objects OBJECT ${sources})
  target_include_directories(${name}_objects PRIVATE ../common/lua)
  target_include_directories(${name}_objects SYSTEM PRIVATE ${headers})
  target_link_libraries(${name}_objects PRIVATE vmscope::static)
  # Lua's structs are read through types of the adapter's own.
  target_compile_options(${name}_objects PRIVATE -fno-plt -fno-strict-aliasing
    "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/../common/lua/weak.h\"")

  vmscope_add_adapter(vmscope_${name} lua/${version} vmscope.so $<TARGET_OBJECTS:${name}_objects>)

  vmscope_add_reader(${name}_reader lua/${version} ${reader_sources})
  target_include_directories(${name}_reader PRIVATE ../common/lua)
  target_include_directories(${name}_reader SYSTEM PRIVATE ${headers})

  add_library(vmscope_embed_${name} STATIC $<TARGET_OBJECTS:${name}_objects>)
  target_link_libraries(vmscope_embed_${name} PUBLIC vmscope::static)
  target_include_directories(vmscope_embed_${name} SYSTEM INTERFACE $<BUILD_INTERFACE:${headers}>)
  set_target_properties(vmscope_embed_${name} PROPERTIES OUTPUT_NAME vmscope-${name}
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
  add_library(vmscope::${name} ALIAS vmscope_embed_${name})
endforeach()

# One module for `luajit`, and one library for embedders. Every build of LuaJIT 2.1 shares an ABI,
# and the adapter measures the rest when it starts, so any one set of headers will do.

set(VMSCOPE_LUAJIT_EXECUTABLES "" CACHE STRING "Build for these LuaJIT interpreters, and no others")

set(interpreters ${VMSCOPE_LUAJIT_EXECUTABLES})
if(NOT interpreters)
  file(GLOB interpreters /usr/bin/luajit /usr/local/bin/luajit
       /usr/local/openresty/luajit/bin/luajit ${VMSCOPE_DEPS}/luajit-*/bin/luajit)
endif()

set(headers "")
foreach(interpreter IN LISTS interpreters)
  execute_process(COMMAND ${interpreter} -v OUTPUT_VARIABLE banner ERROR_QUIET)
  file(REAL_PATH ${interpreter} real)
  cmake_path(SET folder NORMALIZE ${real}/../../include/luajit-2.1)
  if(banner MATCHES "^LuaJIT 2\\.1" AND EXISTS ${folder}/luajit.h)
    set(headers ${folder})
  elseif(VMSCOPE_LUAJIT_EXECUTABLES)
    message(FATAL_ERROR "${interpreter} is not LuaJIT 2.1, or ${folder}/luajit.h is not installed")
  endif()
endforeach()
if(NOT headers)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c ../common/lua/*.c)
add_library(luajit_objects OBJECT ${sources})
target_include_directories(luajit_objects PRIVATE ../common/lua)
target_include_directories(luajit_objects SYSTEM PRIVATE ${headers})
target_link_libraries(luajit_objects PRIVATE vmscope::static)
# LuaJIT's structs are read through types of the adapter's own.
target_compile_options(luajit_objects PRIVATE -fno-plt -fno-strict-aliasing
  "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/../common/lua/weak.h\"")

vmscope_add_adapter_file(../common/lua/boot.lua lua/boot.lua)
vmscope_add_adapter(vmscope_luajit luajit/2.1 vmscope.so $<TARGET_OBJECTS:luajit_objects>)

file(GLOB reader_sources CONFIGURE_DEPENDS dump/*.c stack.c snapshots.c ../common/lua/dump/*.c
     ../common/lua/labels.c ../common/lua/lexer.c ../common/lua/outline.c)
vmscope_add_reader(luajit_reader luajit/2.1 ${reader_sources})
target_include_directories(luajit_reader SYSTEM PRIVATE ${headers})

add_library(vmscope_embed_luajit STATIC $<TARGET_OBJECTS:luajit_objects>)
target_link_libraries(vmscope_embed_luajit PUBLIC vmscope::static)
target_include_directories(vmscope_embed_luajit SYSTEM INTERFACE $<BUILD_INTERFACE:${headers}>)
set_target_properties(vmscope_embed_luajit PROPERTIES OUTPUT_NAME vmscope-luajit
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
add_library(vmscope::luajit ALIAS vmscope_embed_luajit)

# The vmscope command. All but its entry point is a library, so that tests can link it.

find_package(PkgConfig REQUIRED)
pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET glib-2.0 sqlite3 zlib jansson libprotobuf-c
  libdw libelf)
find_library(VMSCOPE_DEMANGLER iberty REQUIRED)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS
  src/read/*.c src/tables/*.c src/merge/*.c src/analyze/*.c src/export/*.c src/html/*.c src/cli/*.c
  src/symbols/*.c src/inspect/*.c src/push/*.c src/processor/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$|/src/push/sender/")

add_library(vmscope_command STATIC ${command_sources})
target_include_directories(vmscope_command PUBLIC src adapters/common PRIVATE adapters)
target_link_libraries(vmscope_command PUBLIC vmscope::static PkgConfig::plumbing ${VMSCOPE_DEMANGLER} m)

include(${CMAKE_CURRENT_LIST_DIR}/web.cmake)

add_executable(vmscope src/cli/main.c)
target_link_libraries(vmscope PRIVATE vmscope_command)
include(${CMAKE_CURRENT_LIST_DIR}/static_plumbing.cmake)

find_program(VMSCOPE_PROTOC_C protoc-c REQUIRED)
set(pprof_folder ${CMAKE_CURRENT_BINARY_DIR}/pprof)
file(MAKE_DIRECTORY ${pprof_folder})
add_custom_command(OUTPUT ${pprof_folder}/pprof.pb-c.c ${pprof_folder}/pprof.pb-c.h
  COMMAND ${VMSCOPE_PROTOC_C} --c_out=${pprof_folder} pprof.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/export DEPENDS src/export/pprof.proto VERBATIM)
target_sources(vmscope_command PRIVATE ${pprof_folder}/pprof.pb-c.c)
target_include_directories(vmscope_command SYSTEM PRIVATE ${pprof_folder})

include(${CMAKE_CURRENT_LIST_DIR}/sender.cmake)

set(VMSCOPE_QUICK_FLAGS "" CACHE STRING "Flags such as -O0, for the command and the tests alone")

# Most of each file is GLib's header.
target_precompile_headers(vmscope_command PRIVATE <glib.h>)
# Most of a sanitized build is the command. It has one thread, so TSan has nothing to find in it.
if(VMSCOPE_SANITIZE)
  target_compile_options(vmscope_command PRIVATE -O0 -fno-sanitize=thread)
elseif(CMAKE_BUILD_TYPE STREQUAL "RelWithDebInfo" AND NOT VMSCOPE_QUICK_FLAGS)
  # The command's time goes to loading a profile. The rest builds in two thirds of the time this way.
  list(FILTER command_sources EXCLUDE REGEX "/src/read/")
  set_source_files_properties(${command_sources} PROPERTIES COMPILE_OPTIONS -O1)
endif()
target_compile_options(vmscope_command PRIVATE ${VMSCOPE_QUICK_FLAGS})

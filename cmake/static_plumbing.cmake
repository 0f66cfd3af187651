# Links the command with the archives of its libraries, where the system has all of them. Loading ten
# shared libraries takes longer than a whole run of an empty Lua program.
#
# CPack's packages get a command with the shared libraries all the same. Those follow the system's
# updates, and GLib and elfutils are under the LGPL.

option(VMSCOPE_STATIC_PLUMBING "Link the command's libraries statically, where that is possible" ON)

# Sets `result` to the archives, or to nothing. Only the folders of the shared libraries are
# searched, so that each archive matches the headers in use.
function(vmscope_find_archives result)
  set(${result} "" PARENT_SCOPE)
  list(TRANSFORM plumbing_LINK_LIBRARIES REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  set(names ${plumbing_STATIC_LIBRARIES})
  list(REMOVE_ITEM names m dl pthread rt)
  list(REMOVE_DUPLICATES names)
  set(archives "")
  foreach(name IN LISTS names)
    unset(archive)
    find_library(archive lib${name}.a PATHS ${folders} NO_DEFAULT_PATH NO_CACHE)
    if(NOT archive)
      return()
    endif()
    list(APPEND archives ${archive})
  endforeach()
  set(archives -Wl,--start-group ${archives} -Wl,--end-group)

  # An archive may need a library that its package does not name, or not be position-independent.
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${plumbing_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${archives} Threads::Threads ${CMAKE_DL_LIBS} m)
  check_c_source_compiles([[
    #include <elfutils/libdwfl.h>
    #include <glib.h>
    #include <jansson.h>
    #include <protobuf-c/protobuf-c.h>
    #include <sqlite3.h>
    void *volatile used[] = {dwfl_report_elf, dwfl_standard_find_debuginfo, g_regex_new,
                             g_spawn_sync, json_loads, protobuf_c_message_pack, sqlite3_open};
    int main(void) { return !used[0]; }
  ]] VMSCOPE_ARCHIVES_LINK)
  if(VMSCOPE_ARCHIVES_LINK)
    set(${result} ${archives} PARENT_SCOPE)
  endif()
endfunction()

if(NOT VMSCOPE_STATIC_PLUMBING OR VMSCOPE_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
vmscope_find_archives(archives)
if(NOT archives)
  return()
endif()

# The shared libraries follow, and are left out since nothing needs them by then.
target_link_libraries(vmscope PRIVATE ${archives})
target_link_options(vmscope PRIVATE -Wl,--as-needed)

add_executable(vmscope_for_packages src/cli/main.c)
target_link_libraries(vmscope_for_packages PRIVATE vmscope_command)
set_target_properties(vmscope_for_packages PROPERTIES SKIP_BUILD_RPATH ON)
set(CPACK_VMSCOPE_COMMAND ${CMAKE_CURRENT_BINARY_DIR}/vmscope_for_packages)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/replace_command.cmake)

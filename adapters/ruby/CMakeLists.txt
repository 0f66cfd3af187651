# One extension for each Ruby version found, from 3.1 on.

set(VMSCOPE_RUBY_EXECUTABLES "" CACHE STRING "The Rubies to build for, in place of a search")

set(rubies ${VMSCOPE_RUBY_EXECUTABLES})
if(NOT rubies)
  find_program(ruby_on_path ruby NO_CACHE)
  file(GLOB rubies /usr/bin/ruby ${VMSCOPE_DEPS}/ruby-*/bin/ruby)
  if(ruby_on_path)
    list(APPEND rubies ${ruby_on_path})
  endif()
endif()

# The Ruby code that ext/attach.c runs, as the bytes of one file.
set(ruby_half "# frozen_string_literal: true\n")
foreach(name attach jit rails_routes requests runtime)
  set(file ${CMAKE_CURRENT_SOURCE_DIR}/lib/vmscope/${name}.rb)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(REGEX REPLACE "# frozen_string_literal: true|require_relative \"[a-z_]+\"" "" text "${text}")
  string(APPEND ruby_half "${text}")
endforeach()
string(HEX "${ruby_half}" ruby_half)
string(REGEX REPLACE "(..)" "0x\\1," ruby_half "${ruby_half}")
file(CONFIGURE OUTPUT ruby_half.h CONTENT "${ruby_half}\n")

file(GLOB sources CONFIGURE_DEPENDS ext/*.c)
file(GLOB reader_sources CONFIGURE_DEPENDS dump/*.c)
foreach(ruby IN LISTS rubies)
  execute_process(
    COMMAND ${ruby} --disable=gems,rubyopt -rrbconfig -e
      "print [RUBY_ENGINE, RUBY_VERSION[/\\d+.\\d+/], *RbConfig::CONFIG.values_at('rubyhdrdir', 'rubyarchhdrdir')] * ';'"
    OUTPUT_VARIABLE facts ERROR_QUIET)
  list(POP_FRONT facts engine version headers arch_headers)
  if(NOT engine STREQUAL "ruby" OR version VERSION_LESS 3.1 OR NOT EXISTS "${headers}/ruby.h")
    if(VMSCOPE_RUBY_EXECUTABLES)
      message(FATAL_ERROR "${ruby} is not CRuby 3.1 or later with its C headers (ruby-dev)")
    endif()
  elseif(NOT TARGET ruby_${version})
    vmscope_add_adapter(ruby_${version} ruby/${version} vmscope_native.so ${sources})
    target_include_directories(ruby_${version} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(ruby_${version} SYSTEM PRIVATE ${headers} ${arch_headers})
    target_precompile_headers(ruby_${version} PRIVATE <ruby.h>)
    if(version MATCHES "^(3\\.1|4\\.0)$")
      vmscope_add_reader(ruby_${version}_reader ruby/${version} ${reader_sources})
      target_include_directories(ruby_${version}_reader SYSTEM PRIVATE ${headers} ${arch_headers})
    endif()
  endif()
endforeach()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lib lib/*.rb)
foreach(script IN LISTS scripts)
  vmscope_add_adapter_file(lib/${script} ruby/${script})
endforeach()

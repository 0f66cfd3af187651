# One extension module for each minor version of CPython found, and one for its free-threaded build.
# It serves every patch release, because it relies on no layout that changes between those.

set(VMSCOPE_PYTHON_EXECUTABLES "" CACHE STRING "Pythons to build for, in place of those found")

set(pythons ${VMSCOPE_PYTHON_EXECUTABLES})
if(NOT pythons)
  file(GLOB pythons /usr/bin/python3 /usr/bin/python3.1[1-5] /usr/bin/python3.1[45]t
       ${VMSCOPE_DEPS}/python-*/bin/python)
  find_program(python_on_path python3 NO_CACHE)
  if(python_on_path)
    list(APPEND pythons ${python_on_path})
  endif()
endif()

foreach(file boot/start.py vmscope/__init__.py vmscope/__main__.py vmscope/pytest_plugin.py
             vmscope/_vmscope.pyi vmscope/py.typed)
  vmscope_add_adapter_file(${file} python/${file})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB reader_sources CONFIGURE_DEPENDS dump/*.c line_table.c text.c)
set(describe [[
import sys, sysconfig
print("%s;%d.%d%s;%s" % (sys.implementation.name, *sys.version_info[:2], sys.abiflags,
                         sysconfig.get_path("include")), end="")
]])

foreach(python IN LISTS pythons)
  execute_process(COMMAND ${python} -I -c "${describe}" OUTPUT_VARIABLE description ERROR_QUIET)
  set(problem "")
  if(NOT description MATCHES "^cpython;(3\\.1[1-5]|3\\.1[45]t);(.*)$")
    set(problem "is not CPython 3.11 to 3.15, or a free-threaded build of 3.14 or 3.15")
  elseif(NOT EXISTS "${CMAKE_MATCH_2}/Python.h")
    set(problem "has no headers in ${CMAKE_MATCH_2}; on Debian, install python3-dev")
  endif()

  if(problem AND VMSCOPE_PYTHON_EXECUTABLES)
    message(FATAL_ERROR "${python} ${problem}")
  elseif(problem)
    message(STATUS "No adapter for ${python}, which ${problem}")
  elseif(NOT TARGET python_${CMAKE_MATCH_1})
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1})
    file(MAKE_DIRECTORY ${generated})
    add_custom_command(OUTPUT ${generated}/opcode_rows.h DEPENDS list_opcodes.py VERBATIM COMMAND
      ${python} -I ${CMAKE_CURRENT_SOURCE_DIR}/list_opcodes.py ${generated}/opcode_rows.h)
    vmscope_add_adapter(python_${CMAKE_MATCH_1} python/${CMAKE_MATCH_1} _vmscope.so ${sources}
                        ${generated}/opcode_rows.h)
    target_include_directories(python_${CMAKE_MATCH_1} PRIVATE ${generated})
    target_include_directories(python_${CMAKE_MATCH_1} SYSTEM PRIVATE "${CMAKE_MATCH_2}")
    target_precompile_headers(python_${CMAKE_MATCH_1} PRIVATE cpython.h)
    vmscope_add_reader(python_${CMAKE_MATCH_1}_reader python/${CMAKE_MATCH_1} ${reader_sources})
    target_include_directories(python_${CMAKE_MATCH_1}_reader SYSTEM PRIVATE "${CMAKE_MATCH_2}")
    # An installation is read-only, so Python would compile these at every start.
    execute_process(COMMAND ${python} -I -m compileall -q -f --invalidation-mode checked-hash
                            -s ${VMSCOPE_ADAPTER_ROOT} ${VMSCOPE_ADAPTER_ROOT}/python)
  endif()
endforeach()

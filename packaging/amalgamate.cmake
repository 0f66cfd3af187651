# Writes the library as OUTPUT/vmscope.h and OUTPUT/vmscope.c, for VMs that vendor it.
#   cmake -DROOT=checkout -DSOURCES=a.c;b.c -DOUTPUT=folder -P amalgamate.cmake
cmake_minimum_required(VERSION 3.22)

set(project_include "#include (\"[^\"]+\"|<vmscope/[^>]+>)[^\n]*\n")

# Appends to `output` the headers of the project that `path` needs, each once, and then `path`.
function(append_file output path)
  get_property(done GLOBAL PROPERTY "done:${path}")
  if(done)
    return()
  endif()
  set_property(GLOBAL PROPERTY "done:${path}" TRUE)

  file(READ "${path}" text)
  get_filename_component(folder "${path}" DIRECTORY)
  string(REGEX MATCHALL "${project_include}" directives "${text}")
  foreach(directive IN LISTS directives)
    string(REGEX MATCH "[a-z0-9_/]+\\.h" name "${directive}")
    foreach(base "${folder}" "${ROOT}/src" "${ROOT}/include")
      if(EXISTS "${base}/${name}")
        append_file("${output}" "${base}/${name}")
        break()
      endif()
    endforeach()
  endforeach()
  string(REGEX REPLACE "${project_include}" "" text "${text}")
  file(RELATIVE_PATH name "${ROOT}" "${path}")
  file(APPEND "${output}" "\n/* ---- ${name} ---- */\n${text}")
endfunction()

file(READ "${ROOT}/LICENSE" licence)
set(banner "/* vmscope, generated from its sources. Do not edit.\n\n${licence}*/\n")

file(WRITE "${OUTPUT}/vmscope.h" "${banner}")
append_file("${OUTPUT}/vmscope.h" "${ROOT}/include/vmscope/vmscope.h")
file(GLOB public_headers "${ROOT}/include/vmscope/*.h")
foreach(header IN LISTS public_headers)
  append_file("${OUTPUT}/vmscope.h" "${header}")
endforeach()

file(WRITE "${OUTPUT}/vmscope.c" "${banner}#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n"
  "#include \"vmscope.h\"\n#ifndef VMS_DISABLE\n")
foreach(source IN LISTS SOURCES)
  append_file("${OUTPUT}/vmscope.c" "${source}")
endforeach()
file(APPEND "${OUTPUT}/vmscope.c" "#endif\n")

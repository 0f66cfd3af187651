# The cost of Python's own dispatch to a hook, which no profiler of calls can avoid.
foreach(version 3.11 3.12 3.13 3.14 3.15)
  if(TARGET python_${version})
    add_library(python_empty_hook_${version} MODULE empty_hook.c)
    target_include_directories(python_empty_hook_${version} SYSTEM PRIVATE
      $<TARGET_PROPERTY:python_${version},INCLUDE_DIRECTORIES>)
    set_target_properties(python_empty_hook_${version} PROPERTIES
      PREFIX "" OUTPUT_NAME empty_hook LIBRARY_OUTPUT_DIRECTORY ${version})
  endif()
endforeach()

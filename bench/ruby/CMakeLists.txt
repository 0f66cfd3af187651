# Hooks that do nothing, for Debian's Ruby: the least that any profiler of calls can cost.

if(TARGET ruby_3.1)
  add_library(ruby_empty_hook MODULE empty_hook.c)
  target_include_directories(ruby_empty_hook SYSTEM PRIVATE
    $<TARGET_PROPERTY:ruby_3.1,INCLUDE_DIRECTORIES>)
  set_target_properties(ruby_empty_hook PROPERTIES PREFIX "" OUTPUT_NAME empty_hook)
endif()

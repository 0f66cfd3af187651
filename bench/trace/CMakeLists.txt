add_executable(make_profile make_profile.c)
target_link_libraries(make_profile PRIVATE vmscope_command)

add_executable(count_events count_events.c)
target_link_libraries(count_events PRIVATE vmscope::static)

foreach(name plain traced mcount)
  add_executable(${name}_calls traced_calls.c)
  target_link_libraries(${name}_calls PRIVATE vmscope::static)
endforeach()
target_compile_definitions(traced_calls PRIVATE PROBES)
target_compile_options(mcount_calls PRIVATE -pg)

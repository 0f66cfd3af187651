add_executable(torn_reads torn_reads.c)
target_link_libraries(torn_reads PRIVATE vmscope_command)

# A test builds this for each Lua. This only tells the linter where its headers are.
add_library(dumped_host OBJECT EXCLUDE_FROM_ALL ../e2e/dump/programs/host.c)
target_include_directories(dumped_host SYSTEM PRIVATE
  $<TARGET_PROPERTY:vmscope::lua5.4,INTERFACE_INCLUDE_DIRECTORIES>)

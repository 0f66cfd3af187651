add_library(native_allocating SHARED allocating.c)
target_link_libraries(native_allocating PRIVATE Threads::Threads stdc++)
target_compile_options(native_allocating PRIVATE -fno-builtin)
set_target_properties(native_allocating PROPERTIES C_VISIBILITY_PRESET default)

# The tests build these for each runtime. This only tells the linter where their headers are.
add_library(native_extensions OBJECT EXCLUDE_FROM_ALL
  ../e2e/stacks/programs/lua_work.c ../e2e/stacks/programs/ruby_work.c)
target_include_directories(native_extensions SYSTEM PRIVATE
  $<TARGET_PROPERTY:vmscope::lua5.4,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:ruby_3.1,INCLUDE_DIRECTORIES>)

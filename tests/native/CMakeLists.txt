add_library(native_allocating SHARED allocating.c)
target_link_libraries(native_allocating PRIVATE Threads::Threads stdc++)
target_compile_options(native_allocating PRIVATE -fno-builtin)
set_target_properties(native_allocating PROPERTIES C_VISIBILITY_PRESET default)

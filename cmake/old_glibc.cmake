# What a glibc before 2.34 lacks, or keeps in a library of its own.

include(CheckFunctionExists)

check_function_exists(timer_create VMSCOPE_LIBC_HAS_TIMERS)
if(VMSCOPE_LIBC_HAS_TIMERS)
  return()
endif()

link_libraries(rt)
add_compile_options("SHELL:-include \"${CMAKE_CURRENT_LIST_DIR}/old_glibc.h\"")
check_function_exists(gettid VMSCOPE_LIBC_HAS_GETTID)
if(NOT VMSCOPE_LIBC_HAS_GETTID)
  add_compile_definitions(VMSCOPE_BEFORE_GLIBC_2_30)
endif()

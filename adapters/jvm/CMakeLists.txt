# One agent for every supported HotSpot: it reads the VM's layout when it starts, so the headers of
# any JDK from 17 on will do.

set(VMSCOPE_JVM_EXECUTABLES "" CACHE STRING "Build with the headers of one of these java commands")

set(homes "")
foreach(command IN LISTS VMSCOPE_JVM_EXECUTABLES)
  file(REAL_PATH ${command} real)
  cmake_path(SET home NORMALIZE ${real}/../..)
  list(APPEND homes ${home})
endforeach()
if(NOT homes)
  file(GLOB homes /usr/lib/jvm/* ${VMSCOPE_DEPS}/jdk-*/lib/jvm)
  list(APPEND homes $ENV{JAVA_HOME})
endif()

set(headers "")
foreach(home IN LISTS homes)
  if(NOT headers AND EXISTS ${home}/include/jvmti.h)
    file(STRINGS ${home}/include/jvmti.h has_sampler REGEX "SetHeapSamplingInterval")
    if(has_sampler)
      set(headers ${home}/include)
    endif()
  endif()
endforeach()
if(VMSCOPE_JVM_EXECUTABLES AND NOT headers)
  message(FATAL_ERROR "${VMSCOPE_JVM_EXECUTABLES} is not part of a JDK: include/jvmti.h is missing or too old")
endif()
# The walker knows the frames of one processor.
if(NOT headers OR NOT processor_has_hotspot_and_moar)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c jit/*.c)
vmscope_add_adapter(jvm_hotspot jvm/hotspot vmscope.so ${sources})
target_include_directories(jvm_hotspot SYSTEM PRIVATE ${headers} ${headers}/linux)
target_link_libraries(jvm_hotspot PRIVATE m ${CMAKE_DL_LIBS})
target_compile_options(jvm_hotspot PRIVATE -fno-strict-aliasing)

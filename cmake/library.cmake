# libvmscope: the recorder and the streaming reader, on libc alone.

# `vmscope build-adapter` gives the library of its own installation, which has no sources for it.
if(VMSCOPE_PREBUILT_LIBRARY)
  add_library(vmscope::static STATIC IMPORTED)
  set_target_properties(vmscope::static PROPERTIES IMPORTED_LOCATION ${VMSCOPE_PREBUILT_LIBRARY})
  target_include_directories(vmscope::static INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(vmscope::static INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
  return()
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
  src/os/*.c src/base/*.c src/format/*.c src/record/*.c src/stream/*.c)

add_library(vmscope_objects OBJECT ${library_sources})
target_include_directories(vmscope_objects PRIVATE include src)
# Binding a function at its first call takes kilobytes of stack, which a signal handler may not have.
target_compile_options(vmscope_objects PRIVATE -fno-semantic-interposition -fno-plt)
target_compile_options(vmscope_objects PRIVATE
  "SHELL:-include \"${PROJECT_SOURCE_DIR}/src/os/own_memory.h\"")

add_library(vmscope_static STATIC $<TARGET_OBJECTS:vmscope_objects>)
add_library(vmscope_shared SHARED $<TARGET_OBJECTS:vmscope_objects>)
foreach(kind static shared)
  target_include_directories(vmscope_${kind} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(vmscope_${kind} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(vmscope_${kind} PROPERTIES OUTPUT_NAME vmscope EXPORT_NAME ${kind}
    ARCHIVE_OUTPUT_DIRECTORY lib LIBRARY_OUTPUT_DIRECTORY lib)
  add_library(vmscope::${kind} ALIAS vmscope_${kind})
endforeach()

set_target_properties(vmscope_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Fork, exit and signal handlers point into the library, so it must never be unloaded.
target_link_options(vmscope_shared PRIVATE -Wl,-z,nodelete)

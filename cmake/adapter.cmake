# Adapters go in lib/vmscope/RUNTIME/ABI/, and their start-up scripts in lib/vmscope/RUNTIME/.

include(${PROJECT_SOURCE_DIR}/src/processor/processor.cmake)

if(NOT VMSCOPE_ADAPTER_ROOT)
  set(VMSCOPE_ADAPTER_ROOT ${CMAKE_BINARY_DIR}/lib/vmscope)
endif()

# vmscope_add_adapter(TARGET RUNTIME/ABI FILE_NAME SOURCE...)
function(vmscope_add_adapter target folder file_name)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE vmscope::static)
  # The runtime's symbols come from the process. The recorder's stay inside the module, so that it
  # cannot collide with a VM that links vmscope itself. Its threads and handlers outlive dlclose.
  target_link_options(${target} PRIVATE -Wl,-z,nodelete -Wl,--exclude-libs,ALL)
  target_compile_options(${target} PRIVATE -fno-plt)
  # Ruby leaves C frames by jumps that ASan cannot see, so their guards would outlive them.
  if(VMSCOPE_SANITIZE MATCHES "address" AND folder MATCHES "^ruby/")
    target_compile_options(${target} PRIVATE --param=asan-stack=0)
  endif()
  # MoarVM's specialiser does not align the structs that it makes.
  if(VMSCOPE_SANITIZE MATCHES "undefined" AND folder MATCHES "^moar/")
    target_compile_options(${target} PRIVATE -fno-sanitize=alignment)
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name}
    LIBRARY_OUTPUT_DIRECTORY ${VMSCOPE_ADAPTER_ROOT}/${folder})
endfunction()

# vmscope_add_adapter_file(SOURCE RUNTIME/PATH)
function(vmscope_add_adapter_file source destination)
  configure_file(${source} ${VMSCOPE_ADAPTER_ROOT}/${destination} COPYONLY)
endfunction()

# vmscope_add_reader(TARGET RUNTIME/ABI SOURCE...) adds the module with which `vmscope dump` reads
# that runtime. It is loaded into the command, so it may use none of the runtime's symbols.
function(vmscope_add_reader target folder)
  add_library(${target} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/adapters/common/dump/reader.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/adapters/common
                             ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE -fno-strict-aliasing)
  # Its time goes to system calls, and every version of every runtime has one to build.
  target_compile_options(${target} PRIVATE $<$<CONFIG:RelWithDebInfo>:-Og>)
  if(VMSCOPE_SANITIZE)
    # Its pointers are another process's, and are computed but never followed.
    target_compile_options(${target} PRIVATE -fno-sanitize=alignment,null,pointer-overflow)
  else()
    target_link_options(${target} PRIVATE -Wl,-z,defs)
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME reader.so
    LIBRARY_OUTPUT_DIRECTORY ${VMSCOPE_ADAPTER_ROOT}/${folder})
endfunction()

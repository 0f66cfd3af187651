# The library that `vmscope run` preloads into every process.

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(loader SHARED ${sources})
target_include_directories(loader PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(loader PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(loader PROPERTIES PREFIX "" OUTPUT_NAME vmscope-loader
  LIBRARY_OUTPUT_DIRECTORY ${VMSCOPE_ADAPTER_ROOT})
# A sanitizer's library cannot follow it into every program.
target_compile_options(loader PRIVATE -fno-sanitize=all)
# Each mapping, page and symbol adds to the start of every process. So it has two segments, binds
# its imports when they are first called, and has no code that runs at the start or the end.
target_link_options(loader PRIVATE -fno-sanitize=all -nostartfiles
  -Wl,-z,noseparate-code,-z,norelro,-z,lazy,-z,nodelete,-z,defs,-Bsymbolic,--as-needed)

# What only a JVM needs is in a library of its own, so that other processes do not map it.
file(GLOB sources CONFIGURE_DEPENDS jvm/*.c)
add_library(loader_jvm MODULE ${sources} linkage.c)
target_link_libraries(loader_jvm PRIVATE ${CMAKE_DL_LIBS})
# It searches its callers' frames, which is an error to ASan.
set_source_files_properties(jvm/given_options.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_options(loader_jvm PRIVATE -Wl,-z,nodelete)
set_target_properties(loader_jvm PROPERTIES PREFIX "" OUTPUT_NAME boot
  LIBRARY_OUTPUT_DIRECTORY ${VMSCOPE_ADAPTER_ROOT}/jvm)
add_dependencies(loader loader_jvm)

# LD_PRELOAD names preload/$PLATFORM/vmscope-loader.so, which glibc completes for each process. A
# 32-bit program so gets an empty library that it can load, and musl finds no file and says nothing.
if(processor_32_bit_platform)
  set(folder ${VMSCOPE_ADAPTER_ROOT}/preload/${processor_32_bit_platform})
  file(MAKE_DIRECTORY ${folder})
  execute_process(COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -x c /dev/null
                          -o ${folder}/vmscope-loader.so)
endif()
foreach(platform IN LISTS processor_platforms)
  file(MAKE_DIRECTORY ${VMSCOPE_ADAPTER_ROOT}/preload/${platform})
  file(CREATE_LINK ../../vmscope-loader.so
       ${VMSCOPE_ADAPTER_ROOT}/preload/${platform}/vmscope-loader.so SYMBOLIC)
endforeach()

# The toolchain file of scripts/package: conda-forge's compiler and libraries, with glibc 2.28.

set(toolchain $ENV{VMSCOPE_DEPS}/packaging/toolchain)
set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc)
# libiberty is among the compiler's own files.
file(GLOB CMAKE_LIBRARY_PATH ${toolchain}/lib/gcc/*/*)
set(ENV{PKG_CONFIG_LIBDIR} ${toolchain}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")

# The headers of Debian's runtimes include others from these folders. They come last, so the C
# library's headers are still those of the toolchain.
set(CMAKE_C_FLAGS_INIT "-idirafter /usr/include/x86_64-linux-gnu -idirafter /usr/include")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -Wl,--build-id,--as-needed)
endforeach()
# The build runs the command to write its manual. bundle.py replaces this path.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT ",-rpath,${toolchain}/lib")

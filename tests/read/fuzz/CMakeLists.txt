# A project of its own, for scripts/fuzz: it needs clang, and only the sources that read a profile.
cmake_minimum_required(VERSION 3.22)
project(vmscope_fuzz LANGUAGES C)

get_filename_component(root ../../.. ABSOLUTE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET glib-2.0 sqlite3)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GNU_SOURCE)
# Tracing comparisons halves the speed, and the repaired chunks hold no magic numbers to find.
add_compile_options(-O1 -gline-tables-only ${sanitizers} -fno-sanitize-coverage=trace-cmp)
add_link_options(${sanitizers})

set(patterns os/*.c base/*.c format/*.c stream/*.c
             read/*.c merge/*.c tables/*.c analyze/*.c cli/text.c)
list(TRANSFORM patterns PREPEND ${root}/src/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(readers STATIC ${sources})
target_include_directories(readers PUBLIC ${root}/include ${root}/src)
target_link_libraries(readers PUBLIC PkgConfig::plumbing m)
target_precompile_headers(readers PRIVATE <glib.h>)

add_executable(reader ../fuzz_reader.c ../invariants.c ../profile_builder.c)
target_link_libraries(reader PRIVATE readers)

add_library(bench_floor MODULE interrupts.c)
target_link_libraries(bench_floor PRIVATE Threads::Threads)
set_target_properties(bench_floor PROPERTIES PREFIX "" OUTPUT_NAME interrupts)

add_executable(without_perf without_perf.c)

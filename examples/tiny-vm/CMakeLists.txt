add_executable(tiny_vm main.c load.c run.c heap.c optimiser.c sampling.c threads.c)
target_link_libraries(tiny_vm PRIVATE vmscope::shared Threads::Threads)

add_executable(cli_known_events known_events.c)
target_link_libraries(cli_known_events PRIVATE vmscope::static)

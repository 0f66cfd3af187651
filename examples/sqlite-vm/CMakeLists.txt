find_package(SQLite3 REQUIRED)
add_executable(sqlite_vm main.c probes.c)
target_link_libraries(sqlite_vm PRIVATE vmscope::shared SQLite::SQLite3)

# The same sources with every probe compiled out, and no library to link.
add_executable(sqlite_vm_disabled main.c probes.c)
target_compile_definitions(sqlite_vm_disabled PRIVATE VMS_DISABLE)
target_include_directories(sqlite_vm_disabled PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sqlite_vm_disabled PRIVATE SQLite::SQLite3)

find_package(PkgConfig REQUIRED)
pkg_check_modules(lua54 REQUIRED IMPORTED_TARGET lua5.4)

add_executable(embed-lua main.c)
target_link_libraries(embed-lua PRIVATE vmscope::lua5.4 PkgConfig::lua54)

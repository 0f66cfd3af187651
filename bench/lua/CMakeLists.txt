add_library(lua_empty_hook MODULE empty_hook.c)
get_target_property(headers vmscope::lua5.4 INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(lua_empty_hook SYSTEM PRIVATE ${headers})
set_target_properties(lua_empty_hook PROPERTIES PREFIX "" OUTPUT_NAME empty_hook)

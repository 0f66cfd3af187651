/* The functions that some runtime lacks. As weak references they let a module load in the wrong
 * runtime, where identity.h then names the right one. One strong reference would undo that, so the
 * build includes this in every file.
 *
 * A weak reference pulls nothing out of a static library, so list only functions whose object file
 * every host needs. */
#ifndef VML_WEAK_H
#define VML_WEAK_H

__asm__(".weak luaL_findtable, luaL_loadbuffer, luaL_loadbufferx, lua_call, lua_callk\n"
        ".weak lua_closethread, lua_copy, lua_cpcall, lua_getctx, lua_getfenv, lua_insert, "
        "lua_isinteger\n"
        ".weak lua_newuserdata, lua_newuserdatauv, lua_objlen, lua_pcall, lua_pcallk, lua_remove\n"
        ".weak lua_replace, lua_resetthread, lua_rotate, lua_setfenv, lua_tointeger\n"
        ".weak lua_tointegerx, lua_tonumber, lua_tonumberx, luaJIT_setmode\n"
        ".weak lua_getuservalue, lua_getiuservalue");

#endif

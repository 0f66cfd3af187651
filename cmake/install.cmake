# What `cmake --install` and CPack ship. No file names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS vmscope_static vmscope_shared EXPORT vmscope DESTINATION lib)
foreach(runtime lua5.1 lua5.2 lua5.3 lua5.4 lua5.5 luajit)
  if(TARGET vmscope_embed_${runtime})
    set_target_properties(vmscope_embed_${runtime} PROPERTIES EXPORT_NAME ${runtime})
    install(TARGETS vmscope_embed_${runtime} EXPORT vmscope DESTINATION lib)
  endif()
endforeach()
install(DIRECTORY include/vmscope DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/vmscope)

install(EXPORT vmscope NAMESPACE vmscope:: FILE vmscope-targets.cmake DESTINATION lib/cmake/vmscope)
write_basic_package_version_file(vmscope-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES packaging/vmscope-config.cmake ${PROJECT_BINARY_DIR}/vmscope-config-version.cmake
  DESTINATION lib/cmake/vmscope)
configure_file(packaging/vmscope.pc.in vmscope.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vmscope.pc DESTINATION lib/pkgconfig)

set(vendored ${PROJECT_BINARY_DIR}/vendor/vmscope.c ${PROJECT_BINARY_DIR}/vendor/vmscope.h)
file(GLOB_RECURSE all_headers include/*.h src/*.h)
add_custom_command(OUTPUT ${vendored}
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${library_sources}" -DROOT=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${PROJECT_BINARY_DIR}/vendor -P ${PROJECT_SOURCE_DIR}/packaging/amalgamate.cmake
  DEPENDS packaging/amalgamate.cmake ${library_sources} ${all_headers} VERBATIM)
add_custom_target(vendored_pair ALL DEPENDS ${vendored})
install(FILES ${vendored} DESTINATION share/vmscope/vendor)

if(VMSCOPE_ADAPTERS)
  install(DIRECTORY ${VMSCOPE_ADAPTER_ROOT}/ DESTINATION lib/vmscope USE_SOURCE_PERMISSIONS)
endif()

if(NOT VMSCOPE_COMMAND)
  return()
endif()

install(TARGETS vmscope DESTINATION bin)
if(TARGET vmscope-push)
  install(TARGETS vmscope-push DESTINATION lib/vmscope)
endif()
install(FILES packaging/completions/vmscope.bash DESTINATION share/bash-completion/completions
  RENAME vmscope)
install(FILES packaging/completions/vmscope.zsh DESTINATION share/zsh/site-functions RENAME _vmscope)

add_custom_command(OUTPUT vmscope.1
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual.sh $<TARGET_FILE:vmscope> vmscope.1
  DEPENDS vmscope packaging/manual.sh packaging/vmscope.1.in VERBATIM)
add_custom_target(manual ALL DEPENDS vmscope.1)
install(FILES ${PROJECT_BINARY_DIR}/vmscope.1 DESTINATION share/man/man1)

# What `vmscope build-adapter` compiles. A build tree has links in the same place.
set(sources share/vmscope/source)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${sources}/src)
foreach(entry CMakeLists.txt adapters cmake include src/processor)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${PROJECT_BINARY_DIR}/${sources}/${entry} SYMBOLIC)
endforeach()
install(FILES CMakeLists.txt DESTINATION ${sources})
install(DIRECTORY adapters cmake include DESTINATION ${sources} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY src/processor DESTINATION ${sources}/src PATTERN *.c EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The vmscope project")
set(CPACK_PACKAGE_VENDOR "The vmscope project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Profiles Lua, LuaJIT, Ruby, Python, Raku and Java, and any VM that links its library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, build-essential")
include(CPack)

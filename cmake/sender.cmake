# The program that sends for `--push`. libcurl brings dozens of libraries, which the command itself
# must not wait for.

if(VMSCOPE_TESTS)
  set(curl_is_needed REQUIRED)
endif()
pkg_check_modules(curl ${curl_is_needed} IMPORTED_TARGET libcurl>=7.66)
if(NOT curl_FOUND)
  message(STATUS "vmscope: without libcurl, --push is left out")
  return()
endif()

set(request_folder ${CMAKE_CURRENT_BINARY_DIR}/pyroscope)
file(MAKE_DIRECTORY ${request_folder})
add_custom_command(OUTPUT ${request_folder}/pyroscope.pb-c.c ${request_folder}/pyroscope.pb-c.h
  COMMAND ${VMSCOPE_PROTOC_C} --c_out=${request_folder} pyroscope.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/push/sender
  DEPENDS src/push/sender/pyroscope.proto VERBATIM)

file(GLOB sender_sources CONFIGURE_DEPENDS src/push/sender/*.c)
add_executable(vmscope-push ${sender_sources} ${request_folder}/pyroscope.pb-c.c)
target_include_directories(vmscope-push SYSTEM PRIVATE ${request_folder})
target_link_libraries(vmscope-push PRIVATE vmscope_command PkgConfig::curl)
set_target_properties(vmscope-push PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vmscope)
add_dependencies(vmscope vmscope-push)

# The report's page, bundled from web/ into one C file of the command. Each build folder has its
# own packages, so builds neither share state nor write to the source tree.

set(VMSCOPE_BUNDLED_PAGE "" CACHE FILEPATH "web/template.c of another build, to use as it is")
if(VMSCOPE_BUNDLED_PAGE)
  target_sources(vmscope_command PRIVATE ${VMSCOPE_BUNDLED_PAGE})
  return()
endif()

find_program(NODE_EXECUTABLE node REQUIRED)
find_program(NPM_EXECUTABLE npm REQUIRED)

set(web_source ${PROJECT_SOURCE_DIR}/web)
set(web_build ${PROJECT_BINARY_DIR}/web)

# configure_file leaves a copy alone unless its content changed.
foreach(name package.json package-lock.json .npmrc)
  configure_file(${web_source}/${name} ${web_build}/${name} COPYONLY)
endforeach()

add_custom_command(OUTPUT ${web_build}/packages.stamp
  COMMAND ${NPM_EXECUTABLE} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${web_build}/package-lock.json
  WORKING_DIRECTORY ${web_build}
  COMMENT "Installing the report's npm packages"
  VERBATIM)

file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web_source}/src/*)
add_custom_command(OUTPUT ${web_build}/template.c
  COMMAND ${NODE_EXECUTABLE} ${web_source}/bundle.js template.c
  DEPENDS ${web_build}/packages.stamp ${web_source}/bundle.js ${web_source}/tsconfig.json ${web_files}
  WORKING_DIRECTORY ${web_build}
  COMMENT "Bundling the report's page"
  VERBATIM)

target_sources(vmscope_command PRIVATE ${web_build}/template.c)

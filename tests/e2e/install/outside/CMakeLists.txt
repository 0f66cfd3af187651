# A project that uses vmscope as any other would: installed, or fetched from REPOSITORY.
cmake_minimum_required(VERSION 3.22)
project(outside C CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(vmscope GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${REVISION})
  FetchContent_MakeAvailable(vmscope)
else()
  find_package(vmscope 1 REQUIRED)
endif()

configure_file(host.c host.cpp COPYONLY)
add_executable(host_c host.c)
add_executable(host_cpp ${PROJECT_BINARY_DIR}/host.cpp)
target_link_libraries(host_c PRIVATE vmscope::shared)
target_link_libraries(host_cpp PRIVATE vmscope::static)

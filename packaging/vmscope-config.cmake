# Defines vmscope::static and vmscope::shared.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/vmscope-targets.cmake")

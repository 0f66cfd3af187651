# Defines vmscope::static and vmscope::shared, and vmscope::lua5.4 and the like for embedders.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/vmscope-targets.cmake")

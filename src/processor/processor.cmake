# What the build does differently for each processor.
#   processor_platforms             The values that glibc may give to $PLATFORM in LD_PRELOAD.
#   processor_32_bit_platform       The same in a 32-bit program, if the compiler can build for one.
#   processor_has_hotspot_and_moar  Whether the adapters for those two know its frames.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(processor_platforms x86_64 haswell xeon_phi)
  set(processor_32_bit_platform i686)
  set(processor_has_hotspot_and_moar TRUE)
else()
  set(processor_platforms ${CMAKE_SYSTEM_PROCESSOR})
endif()

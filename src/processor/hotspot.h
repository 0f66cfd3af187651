#ifndef VMSCOPE_PROCESSOR_HOTSPOT_H
#define VMSCOPE_PROCESSOR_HOTSPOT_H

#if defined(__x86_64__)
#include "x86_64/hotspot.h"
#else
#error "The adapter for HotSpot knows only the frames of x86-64."
#endif

#endif

/* Everything that a VM needs to record a profile. base.h gives the conventions. */
#ifndef VMSCOPE_H
#define VMSCOPE_H

#include "attach.h"
#include "base.h"
#include "blocks.h"
#include "calls.h"
#include "counters.h"
#include "holders.h"
#include "jit.h"
#include "leases.h"
#include "map.h"
#include "memory.h"
#include "names.h"
#include "options.h"
#include "recording.h"
#include "samples.h"
#include "stacks.h"
#include "tasks.h"
#include "thread.h"
#include "trace.h"
#include "types.h"
#include "walks.h"

#endif

/* Regions, and the requests that become regions once they have been routed. Each is the run of a C
 * method with ROLE_REGION, so it follows its fiber and ends with any exception. */
#ifndef VMSCOPE_RUBY_REGIONS_H
#define VMSCOPE_RUBY_REGIONS_H

#include "vm.h"

void regions_define_methods(VALUE native);

void regions_report_losses(void);

#endif

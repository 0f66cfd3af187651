#include "own_hooks.h"

vml_hook_set vml_own_hooks;

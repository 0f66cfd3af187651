#include "facts.h"

vml_build_facts vml_facts;

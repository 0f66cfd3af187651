#include "push/push.h"

const GOptionEntry push_options[] = {{0}};

bool push_is_wanted(void) { return false; }

bool push_check(const char *labels G_GNUC_UNUSED) { return true; }

void push_start(const char *folder G_GNUC_UNUSED) {}

void push_file(const char *path G_GNUC_UNUSED) {}

bool push_is_waiting(const char *path G_GNUC_UNUSED) { return false; }

void push_finish(void) {}

#ifndef VMSCOPE_RECORD_OUTPUT_TASKS_WRITER_H
#define VMSCOPE_RECORD_OUTPUT_TASKS_WRITER_H

#include "record/recording.h"

/* Writes waits, slow instances and stalls. Their nodes and places must have been written. */
void vms__task_news_write(vms__task_news *news, vms__encoder *encoder, uint64_t origin_ns);

#endif

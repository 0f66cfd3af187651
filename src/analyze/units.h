/* Figures as people read them. Each result is for g_free. */
#ifndef VMSCOPE_ANALYZE_UNITS_H
#define VMSCOPE_ANALYZE_UNITS_H

/* Each is 1000 times the one before, and NULL ends them. The page scales by these too. */
extern const char *const time_units[], *const byte_units[];

char *text_duration(double ns); /* 1.25 s, 340 ms */
char *text_bytes(double bytes); /* 12.5 MB, in powers of 1000 */
char *text_count(double count); /* 1,234,567 */

#endif

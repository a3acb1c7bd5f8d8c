/* A report that is one of our own tables, with a summary above it and notes below. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "tui/report/report.h"

void report_table_print(FILE *file, const struct report *r);

/* Fails unless that kind of table has a column of this name. */
int report_table_check_column(enum table_kind kind, const char *name, struct error *err);

#endif

/* The table of each record of a profile.  field.h says what the columns mean. */
#ifndef FIELDS_H
#define FIELDS_H

#include "core/profile/field.h"

extern const struct fields source_fields;     /* struct source, without its lists */
extern const struct fields lost_fields;	      /* Its `lost`, in the order of enum lost */
extern const struct fields key_fields;	      /* struct key */
extern const struct fields counts_fields;     /* struct counts */
extern const struct fields run_fields;	      /* struct run */
extern const struct fields run_counts_fields; /* struct run_counts */
extern const struct fields untimed_fields;    /* struct untimed_case */

#endif

/* What bounds a profile's memory, whether it comes from a process or a file.  See optop(3). */
#ifndef SEGMENT_LIMITS_H
#define SEGMENT_LIMITS_H

#define NAMES_MAX 16384
#define VARIANTS_MAX 65536
#define SHAPES_MAX 8 /* Of one op, node and phase. */
#define SHAPES_MAX_NO_NODE 256
#define RUN_LABELS_MAX 64
#define PROGRAM_NOTES_MAX 64 /* From optop_note().  They leave room for optop's own. */

#define PROGRAM_NOTES_FULL "over 64 notes from the program: the rest are not shown"
#define OTHER_NAME "(other)"
#define VARIED_NAME "(varied)"

#endif

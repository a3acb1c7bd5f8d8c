/* `optop --complete PREVIOUS WORD`, which the shells' completions run. */
#ifndef COMPLETE_H
#define COMPLETE_H

/* Prints what may follow `previous` and starts with `typed`, as "word<TAB>help" lines. */
void complete_print(const char *previous, const char *typed);

#endif

/*
 * For each function NAME that the preloaded library stands in for, an adapter exports optop_NAME.
 * That takes the real function, or NULL if there is none, and then the real function's arguments.
 */
#ifndef PRELOAD_H
#define PRELOAD_H

#include <stdint.h>

#define VISIBLE __attribute__((visibility("default")))

/* All but one of the functions take up to six words, and return a word or nothing. */
typedef uintptr_t word;
typedef word stand_in(word, word, word, word, word, word);

/* llama.cpp's, which goes by value.  The room at its end passes on a longer one unharmed. */
struct llama_batch {
	int32_t ntokens;
	const void *tokens, *embeddings, *positions, *sequence_counts;
	const int32_t *const *sequences;
	word room[10];
};

typedef int llama_decoder(void *context, struct llama_batch batch);

#endif

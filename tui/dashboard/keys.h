/* A key as the terminal gives it, and the request that it stands for. */
#ifndef KEYS_H
#define KEYS_H

#include "tui/views/shared/requests.h"

struct key_press {
	uint32_t key;
	int y, x; /* Of a click. */
};

/* REQUEST_NONE if the key is not bound. */
enum request keys_request(uint32_t key);

#endif

#include "tui/dashboard/keys.h"

enum request
keys_request(uint32_t key)
{
	/* K_NONE fills the unused places of every binding. */
	if (key == K_NONE)
		return REQUEST_NONE;
	for (enum request request = 0; request < REQUESTS; request++)
		for (size_t i = 0; i < COUNT(bindings[request].keys); i++)
			if (bindings[request].keys[i] == key)
				return request;
	return REQUEST_NONE;
}

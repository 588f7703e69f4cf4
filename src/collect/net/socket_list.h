/* LIST_SOCKETS, from the tracked sockets and those who hold them. */
#pragma once

#include "socket_owners.h"

/* It shares texts with `earlier`, which may be NULL. NULL when memory runs out. */
struct entity_list *socket_list_new(const struct provider_context *context,
				    const struct socket_tracker *tracker,
				    const struct socket_owners *owners,
				    const struct entity_list *earlier);

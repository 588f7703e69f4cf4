/* User names, for other providers. */
#pragma once

#include "collect/core/provider.h"

/* Makes sure that the snapshots list the user, who may have no visible process. */
void users_note(const struct provider_context *asking, uid_t uid);

/* How many logins the system has on record. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/value.h"

struct value logins_count(int root_fd, struct buffer *scratch);

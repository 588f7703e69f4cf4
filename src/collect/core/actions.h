/* What the user asks of one task, which must never reach a newcomer that has the task's PID. */
#pragma once

#include "proctop/model/source.h"

int action_perform(struct task_id task, struct action action);
int action_read_environment(struct task_id process, struct buffer *variables);
int action_read_io_priority(struct task_id task);

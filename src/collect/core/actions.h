/* Signals and nice values, which must never reach a newcomer that has the task's PID. */
#pragma once

#include "proctop/model/source.h"

int action_perform(struct task_id task, struct action action);

/* A run's GPUs, in the closing summary and in an account. */
#pragma once

#include "json_object.h"
#include "proctop/query/gpu_usage.h"

/* Nothing, for a run that had none. */
void put_gpus(struct object *object, const struct gpu_verdict *gpus, struct value to_ask_for);

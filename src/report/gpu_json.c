#include "gpu_json.h"

void put_gpus(struct object *object, const struct gpu_verdict *gpus, struct value to_ask_for)
{
	if (!gpus->is_relevant)
		return;
	put_value(object, "gpu_alloc", gpus->allocated, UNIT_INTEGER);
	put_value(object, "gpus_used", gpus->used, UNIT_INTEGER);
	put_value(object, "gpus_mean", gpus->busy, UNIT_RATIO);
	put_value(object, "gpu_mem_peak", gpus->mem_peak, UNIT_MEMORY);
	put_value(object, "fit_gpus", to_ask_for, UNIT_INTEGER);
}

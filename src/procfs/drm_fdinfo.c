/* The kernel's drm-usage-stats: what one open DRM file has used. */
#include "proctop/procfs/gpu_files.h"

static struct drm_engine *engine_of(struct drm_fdinfo *info, struct span name)
{
	const uint64_t hash = span_hash(name);
	size_t i = 0;

	while (i < info->engine_count && info->engines[i].name_hash != hash)
		i++;
	if (i == DRM_ENGINE_LIMIT)
		return NULL;
	info->engine_count = MAX(info->engine_count, i + 1);
	info->engines[i].name_hash = hash;
	return &info->engines[i];
}

static bool take_engine(struct drm_fdinfo *info, struct span key, uint64_t number)
{
	const bool is_capacity = span_strip_prefix(&key, "engine-capacity-");
	const bool is_total = !is_capacity && span_strip_prefix(&key, "total-cycles-");

	if (!is_capacity && !is_total && !span_strip_prefix(&key, "engine-") &&
	    !span_strip_prefix(&key, "cycles-"))
		return false;

	struct drm_engine *engine = engine_of(info, key);
	if (engine)
		*(is_capacity ? &engine->capacity
		  : is_total  ? &engine->total_cycles
			      : &engine->busy) = number;
	return true;
}

/* From the least telling kind of line to the most. */
enum memory_rank {
	MEMORY_NONE,
	MEMORY_OF_NODE,
	MEMORY_OLD_KEY, /* amdgpu has this beside the standard one */
	MEMORY_OF_GPU,
};

static enum memory_rank memory_rank_of(struct span key)
{
	if (span_is(key, "memory-vram"))
		return MEMORY_OLD_KEY;
	if (!span_strip_prefix(&key, "resident-"))
		return MEMORY_NONE;
	return span_strip_prefix(&key, "vram") || span_strip_prefix(&key, "local") ? MEMORY_OF_GPU
										   : MEMORY_OF_NODE;
}

bool drm_fdinfo_parse(struct span text, struct drm_fdinfo *info)
{
	enum memory_rank best = MEMORY_NONE;
	bool has_id = false;

	*info = (struct drm_fdinfo){ 0 };
	while (text.length) {
		struct span rest = span_cut(&text, '\n');
		struct span key = span_cut(&rest, ':');
		const struct span value = span_word(&rest);
		const struct span unit = span_word(&rest);
		uint64_t number;

		if (!span_strip_prefix(&key, "drm-"))
			continue;
		if (span_is(key, "pdev"))
			span_copy(value, info->address, sizeof info->address);
		if (span_is(key, "client-id"))
			has_id = span_to_u64(value, &info->client_id);
		if (!span_to_u64(value, &number) || take_engine(info, key, number))
			continue;

		const enum memory_rank rank = memory_rank_of(key);
		if (rank == MEMORY_NONE || rank < best)
			continue;
		number <<= span_is(unit, "KiB") ? 10 : span_is(unit, "MiB") ? 20 : 0;
		info->mem = number + (rank == best ? info->mem : 0);
		best = rank;
	}
	info->has_mem = best != MEMORY_NONE;
	return has_id && info->address[0];
}

double drm_fdinfo_busy_ns(struct drm_fdinfo *now, const struct drm_fdinfo *before,
			  double elapsed_ns)
{
	double most_ns = 0;

	for (struct drm_engine *engine = now->engines; engine < now->engines + now->engine_count;
	     engine++) {
		struct drm_engine earlier = { 0 }; /* amdgpu leaves out those that never ran */

		for (size_t i = 0; i < before->engine_count; i++)
			if (before->engines[i].name_hash == engine->name_hash)
				earlier = before->engines[i];
		engine->busy = MAX(engine->busy, earlier.busy);

		double busy_ns = (double)(engine->busy - earlier.busy);
		if (engine->total_cycles)
			busy_ns *= engine->total_cycles > earlier.total_cycles
					   ? elapsed_ns / (double)(engine->total_cycles -
								   earlier.total_cycles)
					   : 0;
		most_ns = MAX(most_ns, busy_ns / (double)MAX(engine->capacity, 1));
	}
	return MIN(most_ns, 2 * elapsed_ns);
}

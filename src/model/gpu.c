#include "proctop/model/gpu.h"

#include <inttypes.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"

struct label gpu_label(const struct entity *gpu)
{
	struct label label;

	string_printf(label.text, sizeof label.text, "%" PRIu64, gpu->fields[GPU_INDEX]);
	if (entity_has(gpu, GPU_INSTANCE))
		string_append(label.text, sizeof label.text, ":%" PRIu64,
			      gpu->fields[GPU_INSTANCE]);
	return label;
}

void gpu_throttle_words(uint64_t reasons, char *out, size_t size)
{
	static const struct {
		unsigned reasons;
		const char *word;
	} words[] = {
		{ THROTTLE_HEAT | THROTTLE_HARDWARE_HEAT, "heat" },
		{ THROTTLE_POWER_BRAKE, "brake" },
		{ THROTTLE_HARDWARE, "hardware" },
		{ THROTTLE_POWER_CAP, "power" },
		{ THROTTLE_SETTING | THROTTLE_SYNC | THROTTLE_DISPLAY, "setting" },
	};

	out[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (reasons & words[i].reasons)
			string_append(out, size, "%s%s", out[0] ? "," : "", words[i].word);
}

size_t snapshot_gpu_count(const struct snapshot *snapshot)
{
	if (!snapshot || !snapshot->lists[LIST_GPUS] || !snapshot->lists[LIST_GPU_CLIENTS])
		return 0;
	return MIN(snapshot->lists[LIST_GPUS]->all.count, GPU_LIMIT);
}

bool snapshot_has_gpus(const struct snapshot *snapshot)
{
	return snapshot_gpu_count(snapshot) ||
	       (snapshot && snapshot->restrictions.gpus_unseen && snapshot->lists[LIST_GPUS] &&
		snapshot->lists[LIST_GPUS]->status == STATUS_PENDING);
}

size_t snapshot_gpu_of(const struct snapshot *snapshot, const struct entity *client)
{
	const size_t count = snapshot_gpu_count(snapshot);
	size_t place = 0;

	while (place < count &&
	       strcmp(text_chars(snapshot->lists[LIST_GPUS]->all.items[place].name),
		      text_chars(client->name)) != 0)
		place++;
	return place;
}

/* Why figures of GPUs are missing. */
#include "note_parts.h"

static const char *const troubles[GPU_TROUBLE_COUNT] = {
	[GPU_TROUBLE_STARTING] = "GPU figures are pending: the GPU driver has not answered yet",
	[GPU_TROUBLE_HANGS] = "GPU figures are pending: the GPU driver does not answer; see dmesg",
	[GPU_TROUBLE_CRASHED] =
		"GPU figures are pending: NVIDIA's library has crashed; restart proctop",
	[GPU_TROUBLE_NO_LIBRARY] =
		"Cannot read NVIDIA GPUs: libnvidia-ml.so.1 and nvidia-smi are missing",
	[GPU_TROUBLE_NO_DRIVER] = "Cannot read NVIDIA GPUs: their driver is not loaded",
	[GPU_TROUBLE_MISMATCH] =
		"Cannot read NVIDIA GPUs: the driver and its library differ in version",
	[GPU_TROUBLE_DENIED] = "Cannot read NVIDIA GPUs: this user may not open /dev/nvidiactl",
	[GPU_TROUBLE_FAILED] =
		"Cannot read NVIDIA GPUs: their library cannot start; try nvidia-smi",
	[GPU_TROUBLE_NOT_LOCAL] =
		"Cannot read NVIDIA GPUs under --root: run proctop on the node itself",
};

static bool shows_gpus(const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].column->proc_files & PROC_FILE(FROM_GPUS))
			return true;
	return table->view->lists & GPU_LISTS;
}

/* What the nodes have to say, each thing once. */
struct gpu_news {
	unsigned troubles; /* a bit for each */
	unsigned flags;
	size_t gpus;
	size_t unseen;
	size_t lists;
	double hidden_mem;
};

static void take_node(struct gpu_news *news, const struct snapshot *now)
{
	const unsigned trouble = now->restrictions.gpu_trouble;
	const size_t count = now->lists[LIST_GPUS] ? snapshot_gpu_count(now) : 0;

	news->lists += now->lists[LIST_GPUS] != NULL;
	news->gpus += count;
	if (trouble && trouble < GPU_TROUBLE_COUNT)
		news->troubles |= 1U << trouble;
	else
		news->unseen += now->restrictions.gpus_unseen;
	for (size_t i = 0; i < count; i++)
		news->flags |= (unsigned)now->lists[LIST_GPUS]->all.items[i].fields[GPU_FLAGS];
	for (size_t i = 0; count && i < now->lists[LIST_GPU_CLIENTS]->all.count; i++) {
		const struct entity *client = &now->lists[LIST_GPU_CLIENTS]->all.items[i];

		if (client->fields[GPU_CLIENT_FLAGS] & GPU_CLIENT_IS_HIDDEN)
			news->hidden_mem += (double)client->fields[GPU_CLIENT_MEM];
	}
}

void gpu_notes_add(const struct query *query, struct notes *notes)
{
	const enum subject subject = query->table.view->subject;
	struct gpu_news news = { 0 };

	for (size_t i = 0; i < query->hosts.count; i++)
		if (query->hosts.items[i].interval.now)
			take_node(&news, query->hosts.items[i].interval.now);
	/* The screen's header has the GPUs in every view. */
	if (!news.lists || !(shows_gpus(&query->table) || query->audience == AUDIENCE_SCREEN))
		return;
	/* A usual start must not move the screen. */
	if (query->audience == AUDIENCE_SCREEN && subject != SUBJECT_GPU)
		news.troubles &= ~(1U << GPU_TROUBLE_STARTING);
	for (size_t i = 0; i < GPU_TROUBLE_COUNT; i++)
		if (news.troubles >> i & 1 && troubles[i])
			NOTE(notes, "%s", troubles[i]);
	if (!shows_gpus(&query->table))
		return;
	if (!news.gpus && !news.troubles && !news.unseen)
		NOTE(notes, "No GPU of NVIDIA, AMD or Intel was found");
	if (news.unseen && (subject != SUBJECT_TASK || query->table.view->lists_jobs))
		NOTE(notes, "%zu more GPU%s not visible, as from inside a job or a container",
		     news.unseen, news.unseen == 1 ? " is" : "s are");
	if (news.hidden_mem > 0 && subject != SUBJECT_GPU_CLIENT)
		NOTE(notes,
		     "%s of GPU memory belongs to no visible process; see --view gpu_processes",
		     units_bytes(news.hidden_mem, MEMORY_UNIT_AUTO).text);
	if (news.flags & GPU_IS_SPLIT && subject != SUBJECT_TASK)
		NOTE(notes, "With MIG, NVIDIA's driver does not tell how busy a GPU is");
	if (news.flags & GPU_LACKS_SOME_CLIENTS && subject != SUBJECT_TASK)
		NOTE(notes,
		     "Some processes may be missing: only root may read other users' fdinfo");
}

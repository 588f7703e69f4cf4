#include "fill_in.h"

#include "proctop/model/hosts.h"

static struct task_list *fill_tasks(const struct task_list *paused, const struct task_list *later);

static void copy_proc_file(struct task *draft, const struct task *later, enum proc_file file)
{
	task_set_status(draft, file, later->status[file], task_read_ns(later, file));
	draft->gaps[file] = later->gaps[file];
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (field_proc_file(field) == file && bits_has(later->known, field))
			task_set(draft, field, later->fields[field]);
	for (enum task_text text = 0; text < TEXT_COUNT; text++)
		if (task_text_proc_file(text) == file && !draft->texts[text])
			draft->texts[text] = text_hold(later->texts[text]);
}

/* Where memory runs out, the task stays as it was. */
static void fill_task(struct task **record, const struct task *later)
{
	const struct task *paused = *record;
	struct task draft;

	task_copy(&draft, paused);
	for (unsigned file = 0; file < PROC_FILE_COUNT; file++)
		if (paused->status[file] == STATUS_PENDING && later->status[file] != STATUS_PENDING)
			copy_proc_file(&draft, later, file);

	struct task_list *threads = paused->threads ? fill_tasks(paused->threads, later->threads)
						    : task_list_hold(later->threads);
	if (threads) {
		task_list_drop(draft.threads);
		draft.threads = threads;
	}
	task_commit(record, &draft);
	task_clear(&draft);
}

static struct task_list *fill_tasks(const struct task_list *paused, const struct task_list *later)
{
	struct task_list *filled = task_list_new(paused->count);

	for (size_t i = 0; filled && i < paused->count; i++) {
		const struct task *same = task_list_find_id(later, paused->tasks[i]->id);

		filled->tasks[filled->count++] = task_hold(paused->tasks[i]);
		if (same && same != paused->tasks[i])
			fill_task(&filled->tasks[i], same);
	}
	return filled;
}

static void fill_lists(struct snapshot *filled, const struct snapshot *paused,
		       const struct snapshot *later)
{
	filled->detail = later->detail;
	for (enum list_id id = 0; id < LIST_COUNT; id++) {
		struct entity_list *own = paused->lists[id];
		const bool is_of_another = (id == LIST_MAPPINGS || id == LIST_FILES) &&
					   !task_id_equal(paused->detail, later->detail);
		const bool is_lacking = !own || own->status == STATUS_PENDING || is_of_another;

		filled->lists[id] = entity_list_hold(is_lacking ? later->lists[id] : own);
	}
}

static void fill_hosts(struct snapshot *filled, const struct host_list *paused,
		       const struct host_list *later)
{
	for (size_t i = 0; i < paused->count; i++) {
		struct host host = paused->hosts[i];
		const struct snapshot *same =
			host.now ? host_list_find(later, host.name, i).now : NULL;
		struct snapshot *node = same ? fill_in(host.now, same) : NULL;

		host.now = node ? node : host.now;
		snapshot_add_host(filled, &host);
		snapshot_drop(node);
	}
}

struct snapshot *fill_in(const struct snapshot *paused, const struct snapshot *later)
{
	struct snapshot *filled = snapshot_copy_head(paused);

	if (!filled || !(filled->processes = fill_tasks(paused->processes, later->processes)) ||
	    (paused->hosts && !(filled->hosts = host_list_new(paused->hosts->count)))) {
		snapshot_drop(filled);
		return NULL;
	}
	filled->demand_serial = later->demand_serial;
	filled->unfinished_ns = later->unfinished_ns;
	filled->profile = profile_hold(paused->profile);
	fill_lists(filled, paused, later);
	if (paused->hosts)
		fill_hosts(filled, paused->hosts, later->hosts);
	return filled;
}

#include "proctop/model/task.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

/* Records to prefetch: an atomic operation waits for its cache line, and stalls other loads. */
#define LOOK_AHEAD 8

#define AS_ORDER_CHECK(id, word, refresh, traits, how)                               \
	_Static_assert((((traits)&TIMELESS) == 0) == (FROM_##id < TIMED_FILE_COUNT), \
		       "in PROC_FILES, the timeless files come last");
PROC_FILES(AS_ORDER_CHECK)

enum proc_file task_text_proc_file(enum task_text text)
{
	static const enum proc_file proc_files[] = {
#define AS_PROC_FILE(id, name, proc_file) proc_file,
		TASK_TEXTS(AS_PROC_FILE)
#undef AS_PROC_FILE
	};

	return proc_files[text];
}

bool task_id_equal(struct task_id a, struct task_id b)
{
	return a.pid == b.pid && a.tid == b.tid && a.start_ns == b.start_ns;
}

void task_init(struct task *draft, struct task_id id)
{
	*draft = (struct task){ .id = id };
	memset(draft->status, STATUS_PENDING, sizeof draft->status);
}

/* Most processes are never asked for more than `stat`, and there are many of them. */
static size_t fields_size(const struct task *task)
{
	return MAX(bits_end(task->known, sizeof task->known), FIELD_UID + 1) * sizeof(int64_t);
}

static size_t record_size(const struct task *task)
{
	return offsetof(struct task, fields) + fields_size(task);
}

static void copy_record(struct task *draft, const struct task *model)
{
	/* Other threads change the model's reference count, so that must not be read. */
	const size_t skipped = offsetof(struct task, exact_cpu);

	memcpy((char *)draft + skipped, (const char *)model + skipped,
	       record_size(model) - skipped);
	for (size_t i = 0; i < TEXT_COUNT; i++)
		if (draft->texts[i]) /* most are absent, and a call costs */
			text_hold(draft->texts[i]);
	task_list_hold(draft->threads);
}

void task_copy(struct task *draft, const struct task *model)
{
	copy_record(draft, model);
	memset((char *)draft + record_size(model), 0, sizeof *draft - record_size(model));
}

void task_clear(struct task *draft)
{
	for (size_t i = 0; i < TEXT_COUNT; i++) {
		if (draft->texts[i])
			text_drop(draft->texts[i]);
		draft->texts[i] = NULL;
	}
	task_list_drop(draft->threads);
	draft->threads = NULL;
}

static bool says_the_same(const struct task *a, const struct task *b)
{
	for (unsigned file = 0; file < TIMED_FILE_COUNT; file++)
		if (proc_file_has(file, OWN_TIME) && a->read_ns[file] != b->read_ns[file])
			return false;
	return task_id_equal(a->id, b->id) && a->exact_cpu == b->exact_cpu &&
	       a->is_blocked == b->is_blocked && a->command_is_due == b->command_is_due &&
	       a->is_followed == b->is_followed && task_stat_lags(a) == task_stat_lags(b) &&
	       a->threads == b->threads && memcmp(a->known, b->known, sizeof a->known) == 0 &&
	       memcmp(a->fields, b->fields, fields_size(a)) == 0 &&
	       memcmp(a->status, b->status, sizeof a->status) == 0 &&
	       memcmp(a->gaps, b->gaps, sizeof a->gaps) == 0 &&
	       memcmp(a->texts, b->texts, sizeof a->texts) == 0;
}

static int replace_with_copy(struct task **record, const struct task *model)
{
	struct task *task = malloc(record_size(model));

	if (!task)
		return -ENOMEM;
	refcount_init(&task->refs);
	copy_record(task, model);
	task_drop(*record);
	*record = task;
	return 0;
}

int task_unshare(struct task **record)
{
	return refcount_is_sole(&(*record)->refs) ? 0 : replace_with_copy(record, *record);
}

int task_commit(struct task **record, const struct task *draft)
{
	if (*record && says_the_same(*record, draft))
		return 0;
	if (*record && record_size(*record) == record_size(draft) &&
	    refcount_is_sole(&(*record)->refs)) {
		task_clear(*record);
		copy_record(*record, draft);
		return 0;
	}
	return replace_with_copy(record, draft);
}

void task_set(struct task *draft, enum field field, int64_t number)
{
	draft->fields[field] = number;
	bits_put(draft->known, field, true);
}

struct rank_suffix task_rank_suffix(const struct task *process)
{
	struct rank_suffix suffix = { "" };

	if (bits_has(process->known, FIELD_RANK))
		string_printf(suffix.text, sizeof suffix.text, ", rank %jd",
			      (intmax_t)process->fields[FIELD_RANK]);
	return suffix;
}

void task_unset(struct task *draft, enum field field)
{
	draft->fields[field] = 0;
	bits_put(draft->known, field, false);
}

void task_set_status(struct task *draft, enum proc_file file, enum status status, int64_t time_ns)
{
	draft->status[file] = (uint8_t)status;
	if (status_is_known(status) && file < TIMED_FILE_COUNT)
		draft->read_ns[file] = time_ns;
}

void task_drop(struct task *task)
{
	if (!task || !refcount_drop(&task->refs))
		return;
	task_clear(task);
	free(task);
}

struct task_list *task_list_new(size_t capacity)
{
	struct task_list *list = malloc(sizeof *list + capacity * sizeof(struct task *));

	if (!list)
		return NULL;
	refcount_init(&list->refs);
	list->has_no_threads = false;
	list->count = 0;
	return list;
}

struct task_list *task_list_hold(struct task_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void task_list_drop(struct task_list *list)
{
	if (!list || !refcount_drop(&list->refs))
		return;
	for (size_t i = 0; i < list->count; i++) {
		if (i + LOOK_AHEAD < list->count)
			__builtin_prefetch(list->tasks[i + LOOK_AHEAD], 1);
		task_drop(list->tasks[i]);
	}
	free(list);
}

struct task *task_list_find(const struct task_list *list, pid_t pid, pid_t tid)
{
	size_t low = 0;
	size_t high = list ? list->count : 0;

	while (low < high) {
		const size_t middle = (low + high) / 2;
		const struct task_id id = list->tasks[middle]->id;
		const int order = id.pid != pid ? COMPARE(id.pid, pid) : COMPARE(id.tid, tid);

		if (!order)
			return list->tasks[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

const struct task *task_list_find_id(const struct task_list *list, struct task_id id)
{
	const struct task *task = task_list_find(list, id.pid, id.tid);

	return task && task->id.start_ns == id.start_ns ? task : NULL;
}

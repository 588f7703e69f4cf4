#include "story.h"

#include <string.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "support/random.h"
#include "support/test.h"

struct teller {
	uint64_t seed;
	int64_t time_ns;
	int pids;
};

static bool one_in(struct teller *teller, unsigned chances)
{
	return random_below(&teller->seed, chances) == 0;
}

static uint64_t any_number(struct teller *teller)
{
	const uint64_t size = random_next(&teller->seed) >> random_below(&teller->seed, 64);

	return one_in(teller, 8) ? 0 : one_in(teller, 4) ? ~size : size;
}

static double any_real(struct teller *teller)
{
	return (double)(int64_t)any_number(teller) / 7;
}

static enum status any_status(struct teller *teller)
{
	return (enum status)random_below(&teller->seed, STATUS_NONE + 1);
}

/* On either side of the start of the sample. */
static int64_t any_time(struct teller *teller)
{
	return teller->time_ns + random_below(&teller->seed, 2000000) - 1000000;
}

static struct text *any_text(struct teller *teller)
{
	static const char *const texts[] = { "", "a", "gr\xC3\xBCn", "/user.slice",
					     "x\ny\xF9ptop\xFA" };
	const size_t choice = random_below(&teller->seed, ARRAY_SIZE(texts) + 1);

	return choice < ARRAY_SIZE(texts) ? text_new(span_of(texts[choice])) : NULL;
}

static void change_task(struct teller *teller, struct task *draft)
{
	const size_t origin = random_below(&teller->seed, ORIGIN_COUNT);
	const size_t text = random_below(&teller->seed, TEXT_COUNT);
	const enum field lost = random_below(&teller->seed, FIELD_COUNT);

	for (int i = 0; i < 3; i++)
		task_set(draft, random_below(&teller->seed, FIELD_COUNT),
			 (int64_t)any_number(teller));
	draft->known &= ~(UINT64_C(1) << lost);
	draft->fields[lost] = 0;
	draft->status[origin] = (uint8_t)any_status(teller);
	draft->read_ns[origin] = any_time(teller);
	draft->gaps[origin] = (uint8_t)any_number(teller);
	draft->exact_cpu = one_in(teller, 2);
	draft->is_blocked = one_in(teller, 2);
	draft->command_is_due = one_in(teller, 2);
	draft->is_followed = one_in(teller, 2);
	text_drop(draft->texts[text]);
	draft->texts[text] = any_text(teller);
}

/* Adds the task's next record, if it has one: the same, a changed one, or that of a newcomer. */
static void continue_task(struct teller *teller, struct task *old, struct task_id id,
			  struct task_list *list)
{
	struct task draft;

	if (old ? one_in(teller, 10) : !one_in(teller, 3))
		return;
	list->tasks[list->count++] = old && !one_in(teller, 3) ? task_hold(old) : NULL;
	if (list->tasks[list->count - 1])
		return;
	id.start_ns = (int64_t)(any_number(teller) >> 1);
	if (old && !one_in(teller, 8))
		task_copy(&draft, old);
	else
		task_init(&draft, id);
	change_task(teller, &draft);
	assert_int_equal(task_commit(&list->tasks[list->count - 1], &draft), 0);
	task_clear(&draft);
}

static void continue_threads(struct teller *teller, struct task **process)
{
	struct task_list *threads = task_list_new(4);
	const pid_t pid = (*process)->id.pid;
	struct task draft;

	for (pid_t tid = pid - 1; tid < pid + 3; tid++)
		continue_task(teller, task_list_find((*process)->threads, pid, tid),
			      (struct task_id){ .pid = pid, .tid = tid }, threads);
	task_copy(&draft, *process);
	task_list_drop(draft.threads);
	draft.threads = threads->count ? task_list_hold(threads) : NULL;
	task_list_drop(threads);
	assert_int_equal(task_commit(process, &draft), 0);
	task_clear(&draft);
}

static struct task_list *continue_processes(struct teller *teller, const struct task_list *old)
{
	struct task_list *list = task_list_new((size_t)teller->pids);

	for (pid_t pid = 2; pid < 2 + teller->pids; pid++)
		continue_task(teller, task_list_find(old, pid, 0), (struct task_id){ .pid = pid },
			      list);
	for (size_t i = 0; i < list->count; i++)
		if (one_in(teller, 6))
			continue_threads(teller, &list->tasks[i]);
	return list;
}

static struct user_list *any_users(struct teller *teller)
{
	struct user_list *list = user_list_new(3);

	for (uid_t uid = 0; uid < 3; uid++)
		if (one_in(teller, 2))
			list->users[list->count++] =
				(struct user){ uid * INT32_MAX, any_text(teller),
					       one_in(teller, 2) };
	return list;
}

static struct item_list *any_items(struct teller *teller, enum list_id id)
{
#define AS_ONE(...) 1,
#define AS_COUNT(id, name, fields) sizeof((const char[]){ fields(AS_ONE) }),
	static const unsigned field_counts[] = { LISTS(AS_COUNT) };
	struct item_list *list = item_list_new();

	list->status = any_status(teller);
	list->read_ns = any_time(teller);
	while (one_in(teller, 2)) {
		struct item *item =
			item_list_add(list, random_below(&teller->seed, ITEM_FILE + 1),
				      (int)random_below(&teller->seed, 9) - 1, span_of(""));

		item->name = any_text(teller);
		item->note = any_text(teller);
		for (int i = 0; i < 3; i++)
			item_set(item, random_below(&teller->seed, field_counts[id]),
				 any_number(teller));
	}
	return list;
}

static struct event_list *any_events(struct teller *teller)
{
	struct event_list *events = event_list_new();

	events->hardware = random_below(&teller->seed, REFUSAL_COUNT);
	for (; events->count < 3 && !one_in(teller, 4); events->count++)
		events->events[events->count] = (struct event){
			.name = "cycles:u",
			.base = "cycles",
			.unit = "Joules",
			.cpus = "0-3",
			.scale = any_real(teller),
			.modes = (unsigned)any_number(teller),
			.group = (unsigned)any_number(teller),
			.bundle = (unsigned)any_number(teller),
			.source = random_below(&teller->seed, EVENT_SOURCE_OTHER + 1),
			.user_share = random_below(&teller->seed, EVENT_USER_NONE + 1),
			.refusal = random_below(&teller->seed, REFUSAL_COUNT),
		};
	return events;
}

static struct counter_readings *any_counters(struct teller *teller,
					     const struct counter_readings *old)
{
	struct event_list *events =
		old && !one_in(teller, 4) ? event_list_hold(old->events) : any_events(teller);
	struct counter_readings *all = counter_readings_new(events, 4);
	struct text *cgroup = text_new(span_of("/job"));
	const struct counted targets[] = { { COUNTED_TASK, .task = { 2, 0, 5 } },
					   { COUNTED_TASK, .task = { 2, 3, 6 } },
					   { COUNTED_CPU, .cpu = 7 },
					   { COUNTED_CGROUP, .cgroup = cgroup } };

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (one_in(teller, 2))
			continue;

		struct event_count *counts =
			counter_readings_add(all, targets[i], 9, any_time(teller));
		for (size_t j = 0; j < events->count; j++)
			counts[j] =
				(struct event_count){ any_real(teller), any_number(teller), 12,
						      any_status(teller),
						      random_below(&teller->seed, REFUSAL_COUNT) };
	}
	text_drop(cgroup);
	event_list_drop(events);
	return all;
}

static void describe_node(struct teller *teller, struct snapshot *made)
{
	made->time_ns = teller->time_ns;
	made->wall_ns = 1800000000 * NS_PER_S + teller->time_ns;
	made->boot_ns = any_time(teller);
	made->unfinished_ns = one_in(teller, 2) ? any_time(teller) : 0;
	made->demand_serial = any_number(teller);
	made->detail = (struct task_id){ (pid_t)random_below(&teller->seed, 3), 1, 2 };
	string_printf(made->host, sizeof made->host, "%s", one_in(teller, 9) ? "" : "n042");
	string_printf(made->boot_id, sizeof made->boot_id, "%d", one_in(teller, 9));
#define AS_ANY(id, name, type) made->limits.id = (type)any_number(teller);
	LIMITS(AS_ANY)
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		if (one_in(teller, 6))
			made->system[i] =
				(struct value){ any_real(teller), NULL, any_status(teller) };
}

static struct snapshot *next_snapshot(struct teller *teller, const struct snapshot *old)
{
	struct snapshot *made = snapshot_new();
	const bool is_amendment = old->sample && one_in(teller, 4);

	teller->time_ns += is_amendment ? 0 : NS_PER_S;
	made->sample = old->sample + !is_amendment;
	describe_node(teller, made);
	made->processes = continue_processes(teller, old->processes);
	made->users = one_in(teller, 4) ? NULL : any_users(teller);
	made->counters = one_in(teller, 4) ? NULL : any_counters(teller, old->counters);
	for (enum list_id id = 0; id < LIST_COUNT; id++)
		made->lists[id] = one_in(teller, 4)   ? any_items(teller, id)
				  : one_in(teller, 4) ? NULL
						      : item_list_hold(old->lists[id]);
	return made;
}

void story_make(struct story *story, uint64_t seed, size_t count, int pids, size_t full_every)
{
	struct teller teller = { seed, NS_PER_S, pids };
	struct encoder *encoder = encoder_new(seed, 0);
	const struct snapshot nothing = { .sample = 0 };

	*story = (struct story){ .count = count };
	for (size_t i = 0; i < count; i++) {
		story->snapshots[i] =
			next_snapshot(&teller, i ? story->snapshots[i - 1] : &nothing);
		if (i % full_every == 0)
			encoder_restart(encoder);
		assert_int_equal(encoder_add(encoder, story->snapshots[i], 0, &story->recording),
				 0);
		story->ends[i] = story->recording.length;
	}
	encoder_free(encoder);
}

void story_free(struct story *story)
{
	for (size_t i = 0; i < story->count; i++)
		snapshot_drop(story->snapshots[i]);
	buffer_free(&story->recording);
}

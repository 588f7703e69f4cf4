#include "random_snapshots.h"

#include <string.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/model/ended.h"
#include "support/random.h"
#include "support/test.h"

struct generator {
	uint64_t seed;
	int64_t time_ns;
	int pids;
	int64_t threads_from_ns; /* lists without threads take a quicker way */
};

static bool one_in(struct generator *generator, unsigned chances)
{
	return random_below(&generator->seed, chances) == 0;
}

static uint64_t any_number(struct generator *generator)
{
	const uint64_t size = random_next(&generator->seed) >> random_below(&generator->seed, 64);

	return one_in(generator, 8) ? 0 : one_in(generator, 4) ? ~size : size;
}

static double any_real(struct generator *generator)
{
	return (double)(int64_t)any_number(generator) / 7;
}

static enum status any_status(struct generator *generator)
{
	return (enum status)random_below(&generator->seed, STATUS_NONE + 1);
}

/* On either side of the start of the sample. */
static int64_t any_time(struct generator *generator)
{
	return generator->time_ns + random_below(&generator->seed, 2000000) - 1000000;
}

static struct text *any_text(struct generator *generator)
{
	static const char *const texts[] = { "", "a", "gr\xC3\xBCn", "/user.slice",
					     "x\ny\xF9ptop\xFA" };
	const size_t choice = random_below(&generator->seed, ARRAY_SIZE(texts) + 1);

	return choice < ARRAY_SIZE(texts) ? text_new(span_of(texts[choice])) : NULL;
}

static void change_task(struct generator *generator, struct task *draft)
{
	const size_t proc_file = random_below(&generator->seed, PROC_FILE_COUNT);
	const size_t text = random_below(&generator->seed, TEXT_COUNT);
	const enum field lost = random_below(&generator->seed, FIELD_COUNT);

	for (int i = 0; i < 3; i++)
		task_set(draft, random_below(&generator->seed, FIELD_COUNT),
			 (int64_t)any_number(generator));
	bits_put(draft->known, lost, false);
	draft->fields[lost] = 0;
	draft->status[proc_file] = (uint8_t)any_status(generator);
	draft->read_ns[proc_file % TIMED_FILE_COUNT] = any_time(generator);
	draft->gaps[proc_file] = (uint8_t)any_number(generator);
	draft->exact_cpu = one_in(generator, 2);
	draft->is_blocked = one_in(generator, 2);
	draft->command_is_due = one_in(generator, 2);
	draft->is_followed = one_in(generator, 2);
	text_drop(draft->texts[text]);
	draft->texts[text] = any_text(generator);
}

/* Adds the task's next record, if it has one: the same, a changed one, or that of a newcomer. */
static void continue_task(struct generator *generator, struct task *old, struct task_id id,
			  struct task_list *list)
{
	struct task draft;

	if (old ? one_in(generator, 10) : !one_in(generator, 3))
		return;
	list->tasks[list->count++] = old && !one_in(generator, 3) ? task_hold(old) : NULL;
	if (list->tasks[list->count - 1])
		return;
	id.start_ns = (int64_t)(any_number(generator) >> 1);
	if (old && !one_in(generator, 8))
		task_copy(&draft, old);
	else
		task_init(&draft, id);
	change_task(generator, &draft);
	assert_int_equal(task_commit(&list->tasks[list->count - 1], &draft), 0);
	task_clear(&draft);
}

static void continue_threads(struct generator *generator, struct task **process)
{
	struct task_list *threads = task_list_new(4);
	const pid_t pid = (*process)->id.pid;
	struct task draft;

	for (pid_t tid = pid - 1; tid < pid + 3; tid++)
		continue_task(generator, task_list_find((*process)->threads, pid, tid),
			      (struct task_id){ .pid = pid, .tid = tid }, threads);
	task_copy(&draft, *process);
	task_list_drop(draft.threads);
	draft.threads = threads->count ? task_list_hold(threads) : NULL;
	task_list_drop(threads);
	assert_int_equal(task_commit(process, &draft), 0);
	task_clear(&draft);
}

static struct task_list *continue_processes(struct generator *generator,
					    const struct task_list *old)
{
	struct task_list *list = task_list_new((size_t)generator->pids);

	for (pid_t pid = 2; pid < 2 + generator->pids; pid++)
		continue_task(generator, task_list_find(old, pid, 0),
			      (struct task_id){ .pid = pid }, list);
	list->has_no_threads = true;
	for (size_t i = 0; i < list->count; i++) {
		if (generator->time_ns >= generator->threads_from_ns && one_in(generator, 6))
			continue_threads(generator, &list->tasks[i]);
		list->has_no_threads &= !list->tasks[i]->threads;
	}
	return list;
}

static struct task_list *any_ended(struct generator *generator)
{
	struct task_list *list = task_list_new(3);
	struct task draft;

	for (pid_t pid = 0; list->count < 3 && !one_in(generator, 3); pid += one_in(generator, 2)) {
		ended_init(&draft, (struct task_id){ pid, 0, any_time(generator) },
			   generator->time_ns, 7);
		task_set(&draft, random_below(&generator->seed, FIELD_COUNT),
			 (int64_t)any_number(generator));
		draft.status[FROM_EXIT] = (uint8_t)any_status(generator);
		draft.texts[TEXT_NAME] = any_text(generator);
		list->tasks[list->count] = NULL;
		assert_int_equal(task_commit(&list->tasks[list->count++], &draft), 0);
		task_clear(&draft);
	}
	return list;
}

static struct user_list *any_users(struct generator *generator)
{
	struct user_list *list = user_list_new(3);

	for (uid_t uid = 0; uid < 3; uid++)
		if (one_in(generator, 2))
			list->users[list->count++] =
				(struct user){ uid * INT32_MAX, any_text(generator),
					       one_in(generator, 2) };
	return list;
}

static struct entity_list *any_entities(struct generator *generator, enum list_id id)
{
#define AS_ONE(...) 1,
#define AS_COUNT(id, name, fields) sizeof((const char[]){ fields(AS_ONE) }),
	static const unsigned field_counts[] = { LISTS(AS_COUNT) };
	struct entity_list *list = entity_list_new();

	list->status = any_status(generator);
	list->read_ns = any_time(generator);
	while (one_in(generator, 2)) {
		struct entity *entity =
			entity_list_add(list, random_below(&generator->seed, ENTITY_FILE + 1),
					(int)random_below(&generator->seed, 9) - 1, span_of(""));

		entity->name = any_text(generator);
		entity->note = any_text(generator);
		for (int i = 0; i < 3; i++)
			entity_set(entity, random_below(&generator->seed, field_counts[id]),
				   any_number(generator));
	}
	return list;
}

static struct event_list *any_events(struct generator *generator)
{
	struct event_list *events = event_list_new();

	events->hardware = random_below(&generator->seed, REFUSAL_COUNT);
	for (; events->count < 3 && !one_in(generator, 4); events->count++)
		events->events[events->count] = (struct event){
			.name = "cycles:u",
			.base = "cycles",
			.unit = "Joules",
			.cpus = "0-3",
			.scale = any_real(generator),
			.modes = (unsigned)any_number(generator),
			.group = (unsigned)any_number(generator),
			.bundle = (unsigned)any_number(generator),
			.source = random_below(&generator->seed, EVENT_SOURCE_OTHER + 1),
			.user_share = random_below(&generator->seed, EVENT_USER_NONE + 1),
			.refusal = random_below(&generator->seed, REFUSAL_COUNT),
		};
	return events;
}

static struct counter_readings *any_counters(struct generator *generator,
					     const struct counter_readings *old)
{
	struct event_list *events =
		old && !one_in(generator, 4) ? event_list_hold(old->events) : any_events(generator);
	struct counter_readings *all = counter_readings_new(events, 4);
	struct text *cgroup = text_new(span_of("/job"));
	const struct counted targets[] = { { COUNTED_TASK, .task = { 2, 0, 5 } },
					   { COUNTED_TASK, .task = { 2, 3, 6 } },
					   { COUNTED_CPU, .cpu = 7 },
					   { COUNTED_CGROUP, .cgroup = cgroup } };

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (one_in(generator, 2))
			continue;

		struct event_count *counts =
			counter_readings_add(all, targets[i], 9, any_time(generator));
		for (size_t j = 0; j < events->count; j++)
			counts[j] = (struct event_count){
				any_real(generator), any_number(generator), 12,
				any_status(generator), random_below(&generator->seed, REFUSAL_COUNT)
			};
	}
	text_drop(cgroup);
	event_list_drop(events);
	return all;
}

static void describe_node(struct generator *generator, struct snapshot *made)
{
	made->time_ns = generator->time_ns;
	made->wall_ns = 1800000000 * NS_PER_S + generator->time_ns;
	made->boot_ns = any_time(generator);
	made->unfinished_ns = one_in(generator, 2) ? any_time(generator) : 0;
	made->demand_serial = any_number(generator);
	made->detail = (struct task_id){ (pid_t)random_below(&generator->seed, 3), 1, 2 };
	string_printf(made->host, sizeof made->host, "%s", one_in(generator, 9) ? "" : "n042");
	string_printf(made->boot_id, sizeof made->boot_id, "%d", one_in(generator, 9));
#define AS_ANY(id, name, type) made->restrictions.id = (type)any_number(generator);
	RESTRICTIONS(AS_ANY)
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		if (one_in(generator, 6))
			made->system[i] =
				(struct value){ i < SYSTEM_ALWAYS_READ_COUNT
							? any_real(generator)
							: (double)(any_number(generator) >> 11),
						NULL, any_status(generator) };
}

static struct snapshot *next_snapshot(struct generator *generator, const struct snapshot *old)
{
	struct snapshot *made = snapshot_new();
	const bool is_amendment = old->sample && one_in(generator, 4);

	generator->time_ns += is_amendment ? 0 : NS_PER_S;
	made->sample = old->sample + !is_amendment;
	describe_node(generator, made);
	made->processes = continue_processes(generator, old->processes);
	made->ended = is_amendment ? task_list_hold(old->ended) : any_ended(generator);
	made->users = one_in(generator, 4) ? NULL : any_users(generator);
	made->counters = one_in(generator, 4) ? NULL : any_counters(generator, old->counters);
	for (enum list_id id = 0; id < LIST_COUNT; id++)
		made->lists[id] = one_in(generator, 4)	 ? any_entities(generator, id)
				  : one_in(generator, 4) ? NULL
							 : entity_list_hold(old->lists[id]);
	return made;
}

void random_snapshots_make(struct random_snapshots *random_snapshots, uint64_t seed, size_t count,
			   int pids, size_t full_every)
{
	struct generator generator = { seed, NS_PER_S, pids, (int64_t)(count / 4) * NS_PER_S };
	struct encoder *encoder = encoder_new(seed, 0);
	const struct snapshot nothing = { .sample = 0 };

	*random_snapshots = (struct random_snapshots){ .count = count };
	for (size_t i = 0; i < count; i++) {
		random_snapshots->snapshots[i] = next_snapshot(
			&generator, i ? random_snapshots->snapshots[i - 1] : &nothing);
		if (i % full_every == 0)
			encoder_restart(encoder);
		assert_int_equal(encoder_add(encoder, random_snapshots->snapshots[i], 0,
					     &random_snapshots->recording),
				 0);
		random_snapshots->ends[i] = random_snapshots->recording.length;
	}
	encoder_free(encoder);
}

void random_snapshots_free(struct random_snapshots *random_snapshots)
{
	for (size_t i = 0; i < random_snapshots->count; i++)
		snapshot_drop(random_snapshots->snapshots[i]);
	buffer_free(&random_snapshots->recording);
}

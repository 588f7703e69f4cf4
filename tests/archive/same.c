#include "random_snapshots.h"
#include "support/test.h"

#define assert_same(member) assert_memory_equal(&a->member, &b->member, sizeof a->member)

static void assert_same_text(const struct text *a, const struct text *b)
{
	assert_int_equal(a == NULL, b == NULL);
	assert_string_equal(text_chars(a), text_chars(b));
}

/* Read times count from `floor_ns`. */
static void assert_same_task(const struct task *a, const struct task *b, int64_t floor_ns)
{
	static const enum proc_file of_rates[] = { FROM_CLOCK, FROM_STAT,      FROM_STATUS,
						   FROM_IO,    FROM_SCHEDSTAT, FROM_DELAYS };

	assert_true(task_id_equal(a->id, b->id));
	assert_same(exact_cpu);
	assert_same(is_blocked);
	assert_same(command_is_due);
	assert_same(is_followed);
	assert_same(known);
	assert_same(status);
	assert_same(gaps);
	for (enum field field = 0; field < FIELD_COUNT; field++)
		assert_int_equal(task_field(a, field), task_field(b, field));
	assert_same(read_ns[FROM_SMAPS]);
	if (!floor_ns)
		assert_same(read_ns);
	for (size_t i = 0; i < ARRAY_SIZE(of_rates); i++)
		assert_int_equal(MAX(a->read_ns[of_rates[i]], floor_ns),
				 MAX(b->read_ns[of_rates[i]], floor_ns));
	for (size_t i = 0; i < TEXT_COUNT; i++)
		assert_same_text(a->texts[i], b->texts[i]);
}

static void assert_same_processes(const struct task_list *a, const struct task_list *b,
				  int64_t floor_ns)
{
	assert_same(count);
	for (size_t i = 0; i < a->count; i++) {
		const struct task_list *threads = a->tasks[i]->threads;
		const struct task_list *others = b->tasks[i]->threads;

		assert_same_task(a->tasks[i], b->tasks[i], floor_ns);
		assert_int_equal(threads ? threads->count : 0, others ? others->count : 0);
		for (size_t j = 0; threads && others && j < threads->count; j++)
			assert_same_task(threads->tasks[j], others->tasks[j], floor_ns);
	}
}

static void assert_same_users(const struct user_list *a, const struct user_list *b)
{
	assert_int_equal(a ? a->count : 0, b ? b->count : 0);
	for (size_t i = 0; a && b && i < a->count; i++) {
		assert_same(users[i].uid);
		assert_same(users[i].settled);
		assert_same_text(a->users[i].name, b->users[i].name);
	}
}

static void assert_same_entities(const struct entity_list *a, const struct entity_list *b)
{
	assert_int_equal(a == NULL, b == NULL);
	if (!a || !b)
		return;
	assert_same(status);
	assert_same(read_ns);
	assert_same(all.count);
	for (size_t i = 0; i < a->all.count; i++) {
		assert_same(all.items[i].kind);
		assert_same(all.items[i].number);
		assert_same(all.items[i].known);
		assert_same(all.items[i].fields);
		assert_same_text(a->all.items[i].name, b->all.items[i].name);
		assert_same_text(a->all.items[i].note, b->all.items[i].note);
	}
}

static void assert_same_counters(const struct counter_readings *a, const struct counter_readings *b)
{
	assert_int_equal(a == NULL, b == NULL);
	if (!a || !b)
		return;
	assert_same(events->hardware);
	assert_same(events->count);
	assert_same(count);
	for (size_t i = 0; i < a->events->count; i++)
		assert_memory_equal(&a->events->events[i], &b->events->events[i],
				    offsetof(struct event, code_count));
	for (size_t i = 0; i < a->count; i++) {
		assert_int_equal(counted_compare(&a->readings[i].what, &b->readings[i].what), 0);
		assert_same(readings[i].opened_ns);
		assert_same(readings[i].read_ns);
		assert_memory_equal(a->readings[i].counts, b->readings[i].counts,
				    a->events->count * sizeof(struct event_count));
	}
}

static void assert_same_node(const struct snapshot *a, const struct snapshot *b)
{
	assert_same(sample);
	assert_same(demand_serial);
	assert_same(unfinished_ns);
	assert_same(time_ns);
	assert_same(wall_ns);
	assert_same(boot_ns);
	assert_same(host);
	assert_same(boot_id);
	assert_same(restrictions);
	assert_true(task_id_equal(a->detail, b->detail));
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++) {
		assert_same(system[i].number);
		assert_same(system[i].status);
	}
}

void assert_same_snapshot(const struct snapshot *made, const struct snapshot *original,
			  enum fidelity fidelity)
{
	assert_false(made->is_local);
	assert_same_node(made, original);
	assert_same_processes(made->processes, original->processes,
			      fidelity == EXACTLY ? 0 : original->time_ns);
	assert_same_users(made->users, original->users);
	assert_int_equal(made->ended ? made->ended->count : 0,
			 original->ended ? original->ended->count : 0);
	if (made->ended && original->ended)
		assert_same_processes(made->ended, original->ended, 0);
	assert_same_counters(made->counters, original->counters);
	for (size_t i = 0; i < LIST_COUNT; i++)
		assert_same_entities(made->lists[i], original->lists[i]);
}

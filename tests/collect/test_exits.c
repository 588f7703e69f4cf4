/* From taskstats messages, made up here, to a sample's list of ended processes. */
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "collect/exits/ended_list.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "support/test.h"

#define BEFORE_NS (100 * NS_PER_S)
#define NOW_NS (110 * NS_PER_S)
#define BETWEEN_NS (105 * NS_PER_S)

enum {
	MAKE = 10,
	LINKER = 11, /* in the first sample only, with 2 s of CPU time */
	LAST_THREAD = 0x20,
};

struct scene {
	struct exit_log log;
	struct snapshot *before;
	struct snapshot *now;
	ended_entries entries;
	int64_t tick_ns;
	enum status job_status; /* of make, in the second sample */
};

static void add_process(struct snapshot *snapshot, pid_t pid, const char *name, int64_t children_ns)
{
	struct task **record = &snapshot->processes->tasks[snapshot->processes->count++];
	struct task draft;

	task_init(&draft, (struct task_id){ .pid = pid });
	memset(draft.status, STATUS_OK, sizeof draft.status);
	task_set(&draft, FIELD_PPID, pid - 1);
	task_set(&draft, FIELD_THREADS, 1);
	task_set(&draft, FIELD_CPU_TIME, 2 * NS_PER_S);
	task_set(&draft, FIELD_CPU_CHILDREN, children_ns);
	task_set(&draft, FIELD_REAPED_FAULTS, children_ns > 0);
	text_update(&draft.texts[TEXT_NAME], span_of(name));
	text_update(&draft.texts[TEXT_JOB], span_of("42"));
	*record = NULL;
	assert_int_equal(task_commit(record, &draft), 0);
	task_clear(&draft);
}

static struct snapshot *sample_at(int64_t time_ns, int64_t children_ns)
{
	struct snapshot *snapshot = snapshot_new();

	assert_true(snapshot && (snapshot->processes = task_list_new(2)));
	snapshot->time_ns = snapshot->wall_ns = snapshot->boot_ns = time_ns;
	add_process(snapshot, MAKE, "make", children_ns);
	return snapshot;
}

static int setup(void **state)
{
	struct scene *scene = calloc(1, sizeof *scene);

	assert_non_null(scene);
	scene->before = sample_at(BEFORE_NS, 0);
	add_process(scene->before, LINKER, "ld", 0);
	scene->log.unseen_ns = BEFORE_NS;
	*state = scene;
	return 0;
}

static int teardown(void **state)
{
	struct scene *scene = *state;

	for (size_t i = 0; i < scene->entries.count; i++)
		task_drop(scene->entries.items[i].record);
	free(scene->entries.items);
	snapshot_drop(scene->before);
	snapshot_drop(scene->now);
	exit_log_free(&scene->log);
	free(scene);
	return 0;
}

/* Through the system's own struct, so that the parser's offsets are checked too. */
static void tell(struct scene *scene, struct taskstats stats)
{
	const struct nlattr outer = { 2 * sizeof outer + sizeof stats, TASKSTATS_TYPE_AGGR_PID };
	const struct nlattr inner = { sizeof inner + sizeof stats, TASKSTATS_TYPE_STATS };
	struct buffer message = { 0 };
	struct thread_exit thread;

	buffer_repeat(&message, 0, sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr));
	buffer_add_span(&message, (struct span){ (const char *)&outer, sizeof outer });
	buffer_add_span(&message, (struct span){ (const char *)&inner, sizeof inner });
	buffer_add_span(&message, (struct span){ (const char *)&stats, sizeof stats });
	assert_false(taskstats_parse((struct span){ message.bytes, message.length - 1 }, &thread));
	assert_true(taskstats_parse(buffer_span(&message), &thread));
	exit_log_add_thread(&scene->log, &thread, BETWEEN_NS);
	exit_log_bound(&scene->log);
	buffer_free(&message);
}

static struct taskstats exit_of(pid_t pid, pid_t ppid, const char *name, int64_t cpu_ms)
{
	struct taskstats stats = { .version = 12,
				   .ac_flag = LAST_THREAD,
				   .ac_uid = 1000,
				   .ac_pid = (uint32_t)pid,
				   .ac_tgid = (uint32_t)pid,
				   .ac_ppid = (uint32_t)ppid,
				   .ac_etime = 1000,
				   .ac_tgetime = pid == LINKER ? BETWEEN_NS / NS_PER_US : 1000,
				   .cpu_run_virtual_total = (uint64_t)(cpu_ms * NS_PER_MS),
				   .hiwater_rss = 2048,
				   .write_bytes = 4096 };

	span_copy(span_of(name), stats.ac_comm, sizeof stats.ac_comm);
	return stats;
}

static int add_gone(void *data, struct task *last, struct task *zombie)
{
	struct scene *scene = data;
	struct ended_entry entry = { .record = NULL };
	struct task draft;

	ended_from_samples(&draft, last, zombie, scene->before, scene->now);
	assert_true(task_commit(&entry.record, &draft) == 0 && ARRAY_PUSH(&scene->entries, entry));
	task_clear(&draft);
	return 0;
}

/* By then the kernel has added so much to make's children. */
static void take_sample(struct scene *scene, int64_t children_ms)
{
	scene->now = sample_at(NOW_NS, children_ms * NS_PER_MS);
	scene->now->processes->tasks[0]->status[FROM_JOB] = (uint8_t)scene->job_status;

	struct ended_round round = { scene->before, scene->now, BEFORE_NS,
				     .entries = &scene->entries, .tick_ns = scene->tick_ns };
	ended_each(scene->before->processes, scene->now->processes, add_gone, scene);
	ended_take_log(&round, &scene->log);
	ended_attribute(&round);
	ended_entries_sort(&scene->entries);
	assert_int_equal(round.lost + scene->log.lost, 0);
}

static const struct task *ended(const struct scene *scene, pid_t pid)
{
	const struct ended_entry *entry =
		ended_entries_find(&scene->entries, scene->entries.count, pid);

	assert_non_null(entry);
	return entry->record;
}

static int64_t named_ms(const struct task *task)
{
	return task_field(task, FIELD_NAMED_CPU) / NS_PER_MS;
}

static void what_no_sample_showed_moves_from_the_ancestor_to_its_own_name(void **state)
{
	struct scene *scene = *state;
	struct taskstats crash = exit_of(21, 20, "cc1", 700);

	crash.ac_exitcode = SIGSEGV;
	tell(scene, crash);
	tell(scene, exit_of(20, MAKE, "gcc", 100));
	tell(scene, exit_of(LINKER, MAKE, "ld", 2200));
	take_sample(scene, 1050);

	const struct task *compiler = ended(scene, 21);
	assert_string_equal(text_chars(compiler->texts[TEXT_NAME]), "cc1");
	assert_string_equal(text_chars(compiler->texts[TEXT_JOB]), "42");
	assert_int_equal(ended_exit_signal(compiler).number, SIGSEGV);
	assert_int_equal(ended_wall_ns(compiler), BETWEEN_NS);
	assert_int_equal(task_field(compiler, FIELD_UID), 1000);
	assert_int_equal(task_field(compiler, FIELD_PPID), 20);
	assert_int_equal(task_field(compiler, FIELD_RSS_PEAK), 2 << 20);
	assert_int_equal(task_field(compiler, FIELD_DISK_WRITE_TOTAL), 4096);
	assert_int_equal(named_ms(compiler), 700);
	assert_int_equal(task_field(ended(scene, LINKER), FIELD_CPU_TIME), 2200 * NS_PER_MS);
	assert_int_equal(task_status(ended(scene, LINKER), FIELD_CPU_TIME), STATUS_OK);
	assert_int_equal(named_ms(ended(scene, LINKER)), 200);
	assert_int_equal(named_ms(scene->now->processes->tasks[0]), 1000);
}

static void no_more_is_named_than_the_kernel_has_counted(void **state)
{
	struct scene *scene = *state;

	tell(scene, exit_of(20, MAKE, "a", 300));
	tell(scene, exit_of(21, MAKE, "b", 100));
	take_sample(scene, 200);
	assert_int_equal(named_ms(ended(scene, 20)), 150);
	assert_int_equal(named_ms(ended(scene, 21)), 50);
	assert_int_equal(named_ms(scene->now->processes->tasks[0]), 200);
	assert_int_equal(task_status(ended(scene, LINKER), FIELD_CPU_TIME), STATUS_PARTIAL);
}

static void time_since_the_last_tick_goes_to_the_children_but_no_more(void **state)
{
	struct scene *scene = *state;
	struct taskstats slow = exit_of(21, MAKE, "slow", 100);

	scene->tick_ns = 4 * NS_PER_MS;
	slow.ac_tgetime = 500000;
	tell(scene, exit_of(20, MAKE, "true", 0));
	tell(scene, slow);
	take_sample(scene, 200);
	assert_int_equal(task_field(ended(scene, 20), FIELD_CPU_TIME),
			 NS_PER_MS); /* all its life */
	assert_int_equal(named_ms(ended(scene, 21)), 104);
	assert_int_equal(named_ms(scene->now->processes->tasks[0]), 105);
}

static void until_its_job_is_known_its_use_stays_in_that_of_its_parent(void **state)
{
	struct scene *scene = *state;
	struct task_list *list = task_list_new(1);

	assert_non_null(list);
	scene->job_status = STATUS_PENDING;
	tell(scene, exit_of(20, MAKE, "a", 300));
	take_sample(scene, 300);
	assert_int_equal(named_ms(ended(scene, 20)) + named_ms(scene->now->processes->tasks[0]), 0);
	assert_int_equal(ended(scene, 20)->status[FROM_JOB], STATUS_UNRECORDED);

	list->tasks[list->count++] = task_hold(scene->entries.items[1].record);
	scene->now->processes->tasks[0]->status[FROM_JOB] = STATUS_OK;
	scene->now->ended = ended_amend(list, scene->now);
	task_list_drop(list);
	assert_string_equal(text_chars(scene->now->ended->tasks[0]->texts[TEXT_JOB]), "42");
	assert_int_equal(task_field(scene->now->ended->tasks[0], FIELD_UID), 1000);
}

static void a_child_that_its_parent_does_not_wait_for_counts_in_full(void **state)
{
	struct scene *scene = *state;

	tell(scene, exit_of(20, MAKE, "a", 300));
	take_sample(scene, 0);
	assert_int_equal(named_ms(ended(scene, 20)), 300);
	assert_int_equal(named_ms(scene->now->processes->tasks[0]), 0);
}

static void threads_add_up_to_one_process_in_any_order(void **state)
{
	struct scene *scene = *state;

	for (uint32_t tid = 20; tid < 23; tid++) {
		struct taskstats thread = exit_of(20, MAKE, tid == 20 ? "solver" : "worker", 100);

		thread.ac_pid = tid;
		thread.ac_flag = tid == 21 ? LAST_THREAD : 0;
		tell(scene, thread);
	}
	take_sample(scene, 300);
	assert_int_equal(scene->entries.count, 2);
	assert_string_equal(text_chars(ended(scene, 20)->texts[TEXT_NAME]), "solver");
	assert_int_equal(task_field(ended(scene, 20), FIELD_CPU_TIME), 300 * NS_PER_MS);
	assert_int_equal(scene->log.running.count, 0);
}

static void an_old_kernel_tells_only_of_processes_that_were_seen(void **state)
{
	struct scene *scene = *state;

	for (pid_t pid = LINKER; pid <= LINKER + 1; pid++) {
		struct taskstats stats = exit_of(pid, MAKE, "ld", 2500);

		stats.version = 10;
		stats.ac_exitcode = SIGKILL;
		tell(scene, stats);
	}
	take_sample(scene, 500);
	assert_int_equal(scene->entries.count, 1);
	assert_int_equal(ended_exit_signal(ended(scene, LINKER)).number, SIGKILL);
}

/* 2,000 a second for half a minute, in pairs of a shell and its child. */
static void storm(struct scene *scene, bool has_many_names)
{
	size_t most_held = 0;
	char name[16] = "true";

	for (pid_t pid = 100; pid < 60100; pid += 2) {
		if (has_many_names)
			string_printf(name, sizeof name, "p%d", pid);
		tell(scene, exit_of(pid + 1, pid, name, 1));
		tell(scene, exit_of(pid, MAKE, "sh", 1));
		most_held = MAX(most_held, scene->log.ended.count);
	}
	take_sample(scene, 70000);
	assert_in_range(most_held, 1, 4096);

	double count = 0;
	for (size_t i = 0; i < scene->entries.count; i++)
		if (!scene->entries.items[i].record->id.pid)
			count += ended_count(scene->entries.items[i].record);
	assert_in_range(count, 60000 - 4 * ENDED_LISTED_SINGLY, 60000);
}

static void a_storm_is_summed_by_name_and_leaves_the_rare_listed(void **state)
{
	struct scene *scene = *state;

	tell(scene, exit_of(20, MAKE, "rare", 0));
	tell(scene, exit_of(21, MAKE, "rare", 0));
	storm(scene, false);
	assert_int_equal(scene->entries.count, 5);
	assert_int_equal(ended_count(ended(scene, 21)), 1);
	assert_in_range(named_ms(scene->now->processes->tasks[0]), 59900, 60000);
}

static void a_storm_of_names_is_bounded_too(void **state)
{
	struct scene *scene = *state;

	storm(scene, true);
	assert_in_range(scene->entries.count, 2, 4 * ENDED_LISTED_SINGLY + 1);
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCENE(what_no_sample_showed_moves_from_the_ancestor_to_its_own_name),
		IN_SCENE(no_more_is_named_than_the_kernel_has_counted),
		IN_SCENE(time_since_the_last_tick_goes_to_the_children_but_no_more),
		IN_SCENE(until_its_job_is_known_its_use_stays_in_that_of_its_parent),
		IN_SCENE(a_child_that_its_parent_does_not_wait_for_counts_in_full),
		IN_SCENE(threads_add_up_to_one_process_in_any_order),
		IN_SCENE(an_old_kernel_tells_only_of_processes_that_were_seen),
		IN_SCENE(a_storm_is_summed_by_name_and_leaves_the_rare_listed),
		IN_SCENE(a_storm_of_names_is_bounded_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

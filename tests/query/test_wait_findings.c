/* The findings about waits, and their near misses, on a made-up node. */
#include "fake_host.h"
#include "proctop/derive/waits.h"
#include "support/test.h"

#define LOCK_WORDS "lock on db, held by p (2)"

static void add_job(struct fake_host *fake, const char *name)
{
	set(fake_host_add_allocation(fake, ENTITY_JOB, name), ALLOC_CPUS, 4000);
}

static struct fake_proc waiter(pid_t pid, enum wait_kind wait, pid_t blocker, const char *job)
{
	return (struct fake_proc){ .pid = pid,
				   .wait = wait,
				   .blocker = blocker,
				   .root_blocker = blocker,
				   .waiting_for =
					   wait == WAIT_LOCK ? LOCK_WORDS : wait_kind_name(wait),
				   .job = job };
}

/* The node's clock starts at 100 s, so 20 s at full speed make a process a busy one. */
static void work_and_stall(struct fake_host *fake, size_t index)
{
	fake->fake_procs.items[index].cpu = 100;
	fake_host_run(fake, 20);
	fake->fake_procs.items[index].cpu = 0;
	fake_host_run(fake, 15);
}

static void a_blocked_job_names_its_root_and_is_not_told_to_ask_for_less(void **state)
{
	struct fake_host *fake = *state;

	add_job(fake, "7");
	fake_host_add(fake, waiter(1, WAIT_LOCK, 2, "7"))->root_blocker = 3;
	fake_host_add(fake, waiter(2, WAIT_PIPE, 3, NULL));
	fake_host_add(fake, waiter(3, WAIT_STOPPED, 0, NULL))->state = 'T';
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake),
			    "job 7: blocked for at least 13s: p (1) waits for " LOCK_WORDS
			    ", and in the end for p (3), which is stopped");
	assert_int_equal(fake_host_number(fake, NUMBER_BLOCKER), 2);
	assert_int_equal(fake_host_number(fake, NUMBER_ROOT_BLOCKER), 3);
	assert_int_equal(fake->changes, 1);
}

static void idle_cpus_are_withdrawn_as_soon_as_the_job_is_blocked(void **state)
{
	struct fake_host *fake = *state;

	add_job(fake, "7");
	fake_host_add(fake, waiter(1, WAIT_SOCKET, 0, "7"))->cpu = 100;
	fake_host_run(fake, 15);
	assert_advice_has(fake, "ask for fewer CPUs");
	fake->fake_procs.items[0].cpu = 0;
	fake_host_run(fake, 8);
	assert_string_equal(fake_host_findings(fake),
			    "job 7: blocked for at least 7s: p (1) waits for socket");
}

static void a_job_that_sleeps_or_still_flows_is_not_blocked(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_JOB, "sleeps");
	fake_host_add(fake, waiter(1, WAIT_FUTEX, 0, "sleeps")); /* srun, and its watchdog */
	fake_host_add(fake, waiter(2, WAIT_PIPE, 1, "sleeps"))->parent = 1;
	fake_host_add(fake, waiter(3, WAIT_SLEEP, 0, "sleeps"));
	fake_host_add_allocation(fake, ENTITY_JOB, "trickles");
	fake_host_add(fake, waiter(4, WAIT_DISK, 0, "trickles"))->cpu = 0.2;
	fake_host_add(fake, waiter(5, WAIT_LOCK, 4, "trickles"));
	fake_host_add_allocation(fake, ENTITY_JOB, "prompt");
	fake_host_add(fake, waiter(6, WAIT_TERMINAL, 0, "prompt"));
	fake_host_add(fake, waiter(7, WAIT_SOCKET, 0, "prompt"));
	fake_host_add_allocation(fake, ENTITY_JOB, "logs");
	fake_host_add(fake, waiter(8, WAIT_SLEEP, 0, "logs"))->cpu = 0.1;
	fake_host_add(fake, waiter(9, WAIT_PIPE, 8, "logs"));
	fake_host_run(fake, 30);
	assert_int_equal(fake->changes, 0);
}

static void only_a_process_that_was_busy_is_blocked(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, waiter(1, WAIT_LOCK, 2, NULL));
	fake_host_add(fake, waiter(2, WAIT_SLEEP, 0, NULL));
	fake_host_add(fake, waiter(3, WAIT_LOCK, 2, NULL));
	work_and_stall(fake, 0);
	assert_int_equal(fake->query.findings.count, 1);
	assert_non_null(strstr(fake_host_findings(fake),
			       ": it waits for " LOCK_WORDS ", which waits for sleep"));

	/* Its share of a CPU over its life fades, but it is blocked as much as ever. */
	fake_host_run(fake, 1000);
	assert_int_equal(fake->query.findings.items[0].task.pid, 1);
	assert_int_equal(fake->changes, 1);
	fake->fake_procs.items[0].cpu = 100;
	fake_host_run(fake, 4);
	assert_string_equal(fake_host_findings(fake), "");
}

static void a_pipe_blocks_only_while_its_other_end_is_idle(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, waiter(1, WAIT_PIPE, 2, NULL))->wait_flags = WAIT_IS_FOR_ROOM;
	fake_host_add(fake, waiter(2, WAIT_CPU, 0, NULL))->cpu = 100;
	work_and_stall(fake, 0);
	fake->fake_procs.items[1] = (struct fake_proc){
		.pid = 2, .wait = WAIT_TERMINAL, .record = fake->fake_procs.items[1].record
	};
	fake_host_run(fake, 15);
	assert_int_equal(fake->changes, 0);
	fake->fake_procs.items[1].wait = WAIT_SLEEP;
	fake_host_run(fake, 1);
	assert_advice_has(fake, "other end");
}

static void a_server_that_awaits_clients_is_not_blocked(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, waiter(1, WAIT_SOCKET, 0, NULL))->wait_flags = WAIT_IS_FOR_WORK;
	fake_host_add(fake, waiter(2, WAIT_LOCK, 1, NULL));
	fake_host_add(fake, waiter(3, WAIT_POLL, 0, NULL));
	for (size_t i = 0; i < 3; i++)
		work_and_stall(fake, i);
	assert_int_equal(fake->changes, 0);
}

static void a_job_has_one_deadlock_and_nothing_else(void **state)
{
	struct fake_host *fake = *state;

	add_job(fake, "7");
	fake_host_add(fake, waiter(1, WAIT_LOCK, 2, "7"))->wait_flags = WAIT_IS_DEADLOCK;
	fake_host_add(fake, waiter(2, WAIT_LOCK, 1, "7"))->wait_flags = WAIT_IS_DEADLOCK;
	fake_host_add(fake, waiter(3, WAIT_LOCK, 2, "7"));
	fake_host_run(fake, 30);
	assert_string_equal(fake_host_findings(fake), "job 7: deadlock: p (1) waits for " LOCK_WORDS
						      ", whose own wait leads back to it");
	assert_int_equal(fake->changes, 1);
}

static void a_young_process_is_searched_once_for_a_deadlock(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, waiter(1, WAIT_FUTEX, 5, NULL))->wait_flags = WAIT_IS_DEADLOCK;
	fake_host_add(fake, waiter(2, WAIT_FUTEX, 0, NULL))->wait_flags = WAIT_MAY_BE_DEADLOCK;
	fake_host_run(fake, 30);
	assert_string_equal(fake_host_findings(fake),
			    "p (1): deadlock among its threads: one waits for futex");
	assert_null(demand_find(&fake->demand, 2, 0));
}

static void threads_that_all_wait_are_suspect_after_work(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *process = fake_host_add(fake, waiter(1, WAIT_FUTEX, 0, NULL));

	process->wait_flags = WAIT_MAY_BE_DEADLOCK;
	process->threads = 2;
	work_and_stall(fake, 0);
	assert_non_null(
		strstr(fake_host_findings(fake), "p (1): probably a deadlock: all 3 threads"));
}

static void a_stopped_worker_is_named_unless_all_its_job_is(void **state)
{
	struct fake_host *fake = *state;

	add_job(fake, "running");
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 1, .cpu = 100, .rss = GB, .job = "running" });
	fake_host_add(fake, waiter(2, WAIT_STOPPED, 0, "running"))->state = 'T';
	add_job(fake, "suspended");
	fake_host_add(fake, waiter(3, WAIT_STOPPED, 0, "suspended"))->state = 'T';
	fake_host_add(fake, waiter(4, WAIT_STOPPED, 0, "suspended"))->state = 'T';
	fake_host_add_allocation(fake, ENTITY_JOB, "shell");
	fake_host_add(fake, waiter(5, WAIT_TERMINAL, 0, "shell"));
	fake_host_add(fake, waiter(6, WAIT_STOPPED, 0, "shell"))->state = 'T';
	fake->fake_procs.items[5].wait_flags = WAIT_IS_FOR_WORK;
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake),
			    "job running: p (2) is stopped, and the rest of its job is not");
	assert_advice_has(fake, "kill -CONT 2");
}

static void a_stranger_on_a_jobs_cpu_is_named(void **state)
{
	struct fake_host *fake = *state;
	const struct fake_proc half = { .state = 'R', .cpu = 50, .waiting = 50, .last_cpu = 3 };
	struct fake_proc *added;

	fake_host_add_allocation(fake, ENTITY_JOB, "7");
	added = fake_host_add(fake, half);
	added->pid = 1;
	added->allowed = "3";
	added->job = "7";
	added = fake_host_add(fake, half);
	added->pid = 2;
	added->last_cpu = 4;
	fake_host_run(fake, 15);
	assert_int_equal(fake->changes, 0);

	added->last_cpu = 3;
	fake_host_run(fake, 6);
	assert_string_equal(fake_host_findings(fake),
			    "job 7: p (2) takes 50% of its CPU 3, and p (1) "
			    "waits for a CPU 50% of the time");
	assert_int_equal(fake_host_number(fake, NUMBER_BLOCKER), 2);

	/* A job that may run anywhere has no CPU of its own. */
	fake->fake_procs.items[0].allowed = "0-7";
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake), "");
}

static void a_wait_for_a_cpu_under_a_spent_quota_is_throttled(void **state)
{
	struct fake_host *fake = *state;
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "7");

	/* As its own root blocker, it has its wait told. */
	fake_host_add(fake, waiter(1, WAIT_CPU, 1, "7"));
	for (int throttled_ms = 0; throttled_ms <= 500; throttled_ms += 500) {
		set(job, ALLOC_THROTTLED_TIME, throttled_ms * 1e6);
		fake_host_run(fake, 1);
		assert_int_equal(wait_kind_of(&fake->query.interval, fake->query.processes.items),
				 throttled_ms ? WAIT_THROTTLED : WAIT_CPU);
	}
}

static void a_blocker_that_is_still_sought_is_pending(void **state)
{
	struct fake_host *fake = *state;

	add_job(fake, "7");
	fake_host_add(fake, waiter(1, WAIT_LOCK, 0, "7"))->wait_flags = WAIT_IS_PENDING;
	fake_host_add(fake, waiter(2, WAIT_LOCK, 0, "7"));
	fake_host_run(fake, 15);

	const struct query *query = &fake->query;
	assert_int_equal(query->table.rows.count, 2);
	for (size_t i = 0; i < query->table.rows.count; i++) {
		const struct row *row = &query->table.rows.items[i];

		assert_int_equal(
			query_value(query, query_column(query, SUBJECT_TASK, "blocker"), row)
				.status,
			row->members->task->id.pid == 1 ? STATUS_PENDING : STATUS_NONE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(a_blocked_job_names_its_root_and_is_not_told_to_ask_for_less),
		ON_FAKE_HOST(idle_cpus_are_withdrawn_as_soon_as_the_job_is_blocked),
		ON_FAKE_HOST(a_job_that_sleeps_or_still_flows_is_not_blocked),
		ON_FAKE_HOST(only_a_process_that_was_busy_is_blocked),
		ON_FAKE_HOST(a_pipe_blocks_only_while_its_other_end_is_idle),
		ON_FAKE_HOST(a_server_that_awaits_clients_is_not_blocked),
		ON_FAKE_HOST(a_job_has_one_deadlock_and_nothing_else),
		ON_FAKE_HOST(a_young_process_is_searched_once_for_a_deadlock),
		ON_FAKE_HOST(threads_that_all_wait_are_suspect_after_work),
		ON_FAKE_HOST(a_stopped_worker_is_named_unless_all_its_job_is),
		ON_FAKE_HOST(a_stranger_on_a_jobs_cpu_is_named),
		ON_FAKE_HOST(a_wait_for_a_cpu_under_a_spent_quota_is_throttled),
		ON_FAKE_HOST(a_blocker_that_is_still_sought_is_pending),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

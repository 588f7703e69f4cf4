/* Ended processes in the query: their view, their selection, and the findings about them. */
#include <signal.h>

#include "fake_host.h"
#include "proctop/model/ended.h"
#include "support/test.h"

#define EXITED(status) ((status) << 8)

static struct fake_host *with_sources(void **state, unsigned sources)
{
	struct fake_host *fake = *state;

	fake->exit_sources = EXIT_SOURCE_SAMPLES | sources;
	return fake;
}

static void end(struct fake_host *fake, pid_t pid, int wait_status)
{
	for (size_t i = 0; i < fake->fake_procs.count; i++) {
		if (fake->fake_procs.items[i].pid == pid) {
			fake->fake_procs.items[i].has_ended = true;
			fake->fake_procs.items[i].wait_status = wait_status;
		}
	}
}

static struct value cell_at(const struct fake_host *fake, size_t row, const char *name)
{
	assert_true(row < fake->query.table.rows.count);
	return query_value(&fake->query, query_column(&fake->query, SUBJECT_TASK, name),
			   &fake->query.table.rows.items[row]);
}

static void the_screen_keeps_them_latest_first_and_a_report_has_its_own(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_PIDFD);

	fake->spec.view = VIEW_ENDED;
	add_crowd(fake, 3, 1, (struct fake_proc){ .pid = 1, .rss = GB });
	fake_host_run(fake, 2);
	end(fake, 2, EXITED(3));
	fake_host_run(fake, 2);
	end(fake, 1, SIGTERM);
	fake_host_run(fake, 1);
	assert_int_equal(fake->query.table.rows.count, 2);
	assert_int_equal(cell_at(fake, 0, "exit_signal").number, SIGTERM);
	assert_int_equal(cell_at(fake, 0, "exit_status").number, 128 + SIGTERM);
	assert_int_equal(cell_at(fake, 1, "exit_status").number, 3);
	assert_int_equal(cell_at(fake, 1, "exit_signal").status, STATUS_NONE);
	assert_int_equal(cell_at(fake, 1, "rss_peak").status, STATUS_PARTIAL);
	assert_int_equal(cell_at(fake, 1, "rss").status, STATUS_NONE);

	fake->query.audience = AUDIENCE_MACHINE;
	fake_host_amend(fake);
	assert_int_equal(fake->query.table.rows.count, 1);
	fake_host_run(fake, 1);
	assert_int_equal(fake->query.table.rows.count, 0);
}

static void each_node_has_its_own_and_a_source_that_tells_nothing_gives_last_samples(void **state)
{
	struct fake_host *fake = *state;

	fake->spec.view = VIEW_ENDED;
	fake->has_twin = true;
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 100 });
	fake_host_run(fake, 3);
	end(fake, 1, 0);
	fake_host_run(fake, 2);
	assert_int_equal(fake->query.table.rows.count, 2);
	assert_string_not_equal(cell_at(fake, 0, "host").text, cell_at(fake, 1, "host").text);
	assert_int_equal(cell_at(fake, 0, "cpu_time").number, 3);
	assert_int_equal(cell_at(fake, 0, "cpu_time").status, STATUS_PARTIAL);
	assert_int_equal(cell_at(fake, 0, "exit_status").status, STATUS_UNRECORDED);
}

static void a_chosen_process_brings_descendants_that_end_with_it(void **state)
{
	struct fake_host *fake = with_sources(state, 0);

	fake->spec.view = VIEW_ENDED;
	assert_true(ARRAY_PUSH(&fake->spec.selection.pids, 2));
	for (pid_t pid = 1; pid <= 5; pid++)
		fake_host_add(fake,
			      (struct fake_proc){ .pid = pid, .parent = pid < 5 ? pid - 1 : 1 });
	fake_host_run(fake, 2);
	for (pid_t pid = 2; pid <= 5; pid++)
		end(fake, pid, 0);
	fake_host_run(fake, 3);
	assert_int_equal(fake->query.table.rows.count, 3);
	for (size_t row = 0; row < 3; row++)
		assert_in_range(cell_at(fake, row, "pid").number, 2, 4);
}

static struct entity *add_job(struct fake_host *fake, double largest_rss)
{
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");

	set(job, ALLOC_MEM_LIMIT, 8 * GB);
	set(job, ALLOC_OOM_KILLS, 0);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42", .rss = MB });
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 2, .job = "42", .rss = largest_rss, .uid = 7 });
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .job = "42", .rss = 64 * MB, .uid = 7 });
	fake_host_run(fake, 2);
	return job;
}

static void a_crash_has_its_signal_and_memory_against_the_limit_for_a_minute(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_PIDFD);

	add_job(fake, 2 * GB);
	end(fake, 2, SIGSEGV | 0x80);
	fake_host_run(fake, 1);
	assert_string_equal(
		fake_host_findings(fake),
		"p (2): crashed with SIGSEGV; it last used 2.0G of the 8.0G limit of job 42");
	assert_int_equal(fake_host_number(fake, NUMBER_SIGNAL), SIGSEGV);
	end(fake, 3, SIGSEGV);
	fake_host_run(fake, 50);
	assert_int_equal(fake_host_number(fake, NUMBER_COUNT), 2);
	assert_int_equal(fake->query.findings.items[0].task.pid, 2);
	fake_host_run(fake, 12);
	assert_string_equal(fake_host_findings(fake), "");
}

static const char *finding_after_remains(struct fake_host *fake, double known_peak)
{
	add_job(fake, 7 * GB);
	fake->fake_procs.items[1].rss = 4096;
	fake->fake_procs.items[1].rss_peak = known_peak;
	fake_host_run(fake, 1);
	end(fake, 2, SIGKILL);
	fake_host_run(fake, 1);
	return fake_host_findings(fake);
}

static void a_process_last_seen_as_it_died_has_its_peak(void **state)
{
	assert_string_equal(
		finding_after_remains(with_sources(state, EXIT_SOURCE_TASKSTATS), 7 * GB),
		"p (2): killed by SIGKILL; it peaked at 7.0G of the 8.0G limit of job 42");
}

static void its_remains_are_not_given_as_its_memory(void **state)
{
	assert_string_equal(finding_after_remains(with_sources(state, EXIT_SOURCE_PIDFD), 0),
			    "p (2): killed by SIGKILL");
}

static void the_usual_ways_to_end_are_no_finding(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_PIDFD);

	add_job(fake, 2 * GB);
	fake_host_add(fake, (struct fake_proc){ .pid = 4, .rss = GB });
	fake_host_run(fake, 1);
	end(fake, 1, SIGTERM);
	end(fake, 2, EXITED(SIGKILL));
	end(fake, 4, SIGTERM);
	fake_host_run(fake, 1);
	assert_string_equal(fake_host_findings(fake), "");
	assert_false(snapshot_closes_job(fake->query.now));
	end(fake, 3, SIGTERM);
	fake_host_run(fake, 1);
	assert_int_equal(fake_host_number(fake, NUMBER_SIGNAL), SIGTERM);
	assert_true(snapshot_closes_job(fake->query.now) && query_closes_job(&fake->query));
}

static pid_t named_victim(const struct fake_host *fake)
{
	const struct finding *finding = fake->query.findings.items;

	assert_true(fake->query.findings.count && finding->kind == FINDING_OOM_KILL);
	assert_int_equal(strstr(finding->text, ": p (") != NULL, finding->task.pid != 0);
	return finding->task.pid;
}

static void taskstats_names_a_victim_that_was_not_the_largest_and_ended_late(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_TASKSTATS);

	set(add_job(fake, 2 * GB), ALLOC_OOM_KILLS, 1);
	end(fake, 2, 0);
	fake_host_run(fake, 1);
	assert_int_equal(named_victim(fake), 0);
	end(fake, 3, SIGKILL);
	fake_host_run(fake, 5);
	assert_int_equal(named_victim(fake), 3);
}

static void no_victim_is_named_where_more_were_killed_than_the_kernel_did(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_TASKSTATS);

	set(add_job(fake, 7 * GB), ALLOC_OOM_KILLS, 1);
	end(fake, 2, SIGKILL);
	end(fake, 3, SIGKILL);
	fake_host_run(fake, 5);
	assert_int_equal(named_victim(fake), 0);
}

static void with_pidfds_a_small_process_is_not_named_for_one_that_no_sample_saw(void **state)
{
	struct fake_host *fake = with_sources(state, EXIT_SOURCE_PIDFD);
	struct entity *job = add_job(fake, 7 * GB);

	set(job, ALLOC_OOM_KILLS, 1);
	end(fake, 3, SIGKILL);
	fake_host_run(fake, 5);
	assert_int_equal(named_victim(fake), 0);
	set(job, ALLOC_OOM_KILLS, 2);
	end(fake, 2, SIGKILL);
	fake_host_run(fake, 1);
	assert_int_equal(fake->query.findings.items[0].task.pid, 2);
	assert_non_null(strstr(fake_host_findings(fake), "among them p (2)"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(the_screen_keeps_them_latest_first_and_a_report_has_its_own),
		ON_FAKE_HOST(
			each_node_has_its_own_and_a_source_that_tells_nothing_gives_last_samples),
		ON_FAKE_HOST(a_chosen_process_brings_descendants_that_end_with_it),
		ON_FAKE_HOST(a_crash_has_its_signal_and_memory_against_the_limit_for_a_minute),
		ON_FAKE_HOST(a_process_last_seen_as_it_died_has_its_peak),
		ON_FAKE_HOST(its_remains_are_not_given_as_its_memory),
		ON_FAKE_HOST(the_usual_ways_to_end_are_no_finding),
		ON_FAKE_HOST(taskstats_names_a_victim_that_was_not_the_largest_and_ended_late),
		ON_FAKE_HOST(no_victim_is_named_where_more_were_killed_than_the_kernel_did),
		ON_FAKE_HOST(with_pidfds_a_small_process_is_not_named_for_one_that_no_sample_saw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

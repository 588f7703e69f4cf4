/* The account of a made-up job: how it ended, its totals, and the advice for its next run. */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "app/reporting.h"
#include "archive/random_snapshots.h"
#include "proctop/derive/sizes.h"
#include "proctop/model/ended.h"
#include "proctop/report/account_writer.h"
#include "support/made_node.h"
#include "support/random.h"
#include "support/test.h"

#define START_NS (INT64_C(1798070400) * NS_PER_S)

/* Job 4711 starts with the first sample. Its 16 ranks each have a CPU, and use half of it. */
struct job_run {
	struct reporting reporting;
	struct account *account;
	struct account_context context;
	struct account_result result;
	struct made_node node;
	struct snapshot *last;
	int64_t time_ns;
	int64_t interval_ns;
	int64_t waiting_percent; /* for a CPU; the processes are then all of one rank */
	struct entity cgroup;	 /* figures to add to the job's */
	struct buffer out;
};

static int open_run(void **state)
{
	static struct job_run run;

	run = (struct job_run){ .node = { "n1", MADE_CPUS + 4, 50, 1000, 0, NULL },
				.time_ns = 1,
				.interval_ns = NS_PER_S };
	*state = &run;
	assert_int_equal(reporting_open(&run.reporting, "--report - -j 4711", NULL), 0);
	run.account = account_new(&run.reporting.settings->spec, NULL);
	return 0;
}

static int close_run(void **state)
{
	struct job_run *run = *state;

	account_result_free(&run->result);
	account_free(run->account);
	snapshot_drop(run->last);
	buffer_free(&run->out);
	reporting_close(&run->reporting);
	return 0;
}

static void change(struct task **task, enum field field, int64_t number)
{
	struct task draft;

	task_copy(&draft, *task);
	task_set(&draft, field, number);
	assert_int_equal(task_commit(task, &draft), 0);
	task_clear(&draft);
}

static struct snapshot *next_sample(struct job_run *run)
{
	struct snapshot *made = made_node_sample(&run->node, run->time_ns, run->last);

	made->wall_ns = START_NS + run->time_ns;
	made->restrictions.exit_sources = EXIT_SOURCE_SAMPLES;
	for (int rank = 0; rank < MADE_CPUS; rank++) {
		change(&made->processes->tasks[1 + rank], FIELD_RANK,
		       run->waiting_percent ? 0 : rank);
		change(&made->processes->tasks[1 + rank], FIELD_NOSHARE, MADE_RANK_RSS / 2);
		change(&made->processes->tasks[1 + rank], FIELD_CPU_WAIT,
		       run->time_ns / 100 * run->waiting_percent);
	}
	for (unsigned field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (entity_has(&run->cgroup, field))
			entity_set(made->lists[LIST_JOBS]->all.items, field,
				   run->cgroup.fields[field]);
	run->time_ns += run->interval_ns;
	return made;
}

static void deliver(struct job_run *run, struct snapshot *snapshot)
{
	struct query *query = &run->reporting.query;

	snapshot_drop(run->last);
	run->last = snapshot_hold(snapshot);
	assert_true(query_receive(query, snapshot, (struct arrival){ .is_past = true }) >= 0);
	assert_int_equal(query_run(query), 0);
	if (query->interval.before)
		assert_int_equal(account_observe(run->account, query), 0);
}

static void work(struct job_run *run, int intervals)
{
	for (int i = run->last ? 0 : -1; i < intervals; i++)
		deliver(run, next_sample(run));
}

/* The ranks end just after the last sample. With a `peak`, the kernel has told all about them. */
static void end(struct job_run *run, int first_wait_status, int64_t peak)
{
	const struct snapshot *seen = run->last;
	struct snapshot *made = next_sample(run);
	struct task_list *living = made->processes;

	made->ended = task_list_new(MADE_CPUS);
	for (size_t i = 1; i <= MADE_CPUS; i++) {
		struct task *record = NULL;
		struct task draft;

		ended_from_samples(&draft, seen->processes->tasks[i], NULL, seen, made);
		draft.status[FROM_EXIT] = STATUS_OK;
		task_set(&draft, FIELD_WAIT_STATUS, i == 1 ? first_wait_status : 0);
		if (peak) {
			draft.status[FROM_CLOCK] = draft.status[FROM_STATUS] = STATUS_OK;
			task_set(&draft, FIELD_RSS_PEAK, peak);
			task_set(&draft, FIELD_CPU_TIME, draft.fields[FIELD_CPU_TIME] + NS_PER_S);
		}
		assert_int_equal(task_commit(&record, &draft), 0);
		task_clear(&draft);
		made->ended->tasks[made->ended->count++] = record;
		task_drop(living->tasks[i]);
	}
	living->count -= MADE_CPUS;
	memmove((void *)(living->tasks + 1), (void *)(living->tasks + 1 + MADE_CPUS),
		(living->count - 1) * sizeof(struct task *));
	deliver(run, made);
}

static void slurm_says(struct job_run *run, const char *state, int exit_status, int exit_signal)
{
	run->context.record = (struct job_record){
		.is_known = true,
		.exit_status = exit_status,
		.exit_signal = exit_signal,
		.start_wall_ns = START_NS,
		.end_wall_ns = START_NS + run->time_ns - 2 * run->interval_ns,
		.time_limit_s = 7 * 86400,
		.nodes = 1,
		.tasks = MADE_CPUS,
		.cpus_per_task = 4,
		.uid = 1000,
	};
	span_copy(span_of(state), run->context.record.state, sizeof run->context.record.state);
}

static const struct account_result *conclude(struct job_run *run)
{
	account_result_free(&run->result);
	assert_int_equal(account_conclude(run->account, &run->context, &run->result), 0);
	return &run->result;
}

static const char *written(struct job_run *run, enum account_format format)
{
	buffer_clear(&run->out);
	account_write(conclude(run), format, &run->out);
	assert_true(utf8_is_valid(buffer_span(&run->out)));
	return buffer_string(&run->out);
}

#define assert_has(text, words)                                       \
	do {                                                          \
		if (!strstr(text, words))                             \
			fail_msg("no \"%s\" in \"%s\"", words, text); \
	} while (0)

/* 16 ranks of 50M of PSS, their page tables and stacks, a fifth more, and 16M for Slurm. */
static void a_job_that_succeeds_gets_its_line(void **state)
{
	struct job_run *run = *state;

	work(run, 600);
	end(run, 0, 0);
	slurm_says(run, "COMPLETED", 0, 0);
	run->context.site.measure = MEASURE_CHARGE;
	assert_string_equal(conclude(run)->fit.line,
			    "sbatch --cpus-per-task=1 --mem=992M --time=00:15:00");
	assert_int_equal(lround(run->result.flows[FLOW_CPU].number), MADE_CPUS * 300);
	assert_int_equal(run->result.flows[FLOW_CPU].status, STATUS_OK);
	assert_int_equal(run->result.tallies[TALLY_RANKS].rows.count, MADE_CPUS);

	run->context.site.measure = MEASURE_RSS;
	assert_has(conclude(run)->fit.line, " --mem=2G ");
	run->context.record.time_limit_s = 780; /* it left more than a fifth to spare */
	assert_has(conclude(run)->fit.line, " --time=00:13:00");
	run->context.record.time_limit_s = 660;
	assert_has(conclude(run)->fit.line, " --time=00:15:00");
	run->context.record.cpus_per_task = 0;
	assert_null(strstr(conclude(run)->fit.line, "cpus"));
}

static void time_spent_waiting_for_a_cpu_counts_as_demand(void **state)
{
	struct job_run *run = *state;

	run->waiting_percent = 25;
	work(run, 10);
	end(run, 0, 0);
	slurm_says(run, "COMPLETED", 0, 0);
	run->context.record.tasks = 1;
	run->context.record.cpus_per_task = MADE_CPUS;
	assert_has(conclude(run)->fit.line, "--cpus-per-task=12 ");
}

static void samples_far_apart_size_memory_only_by_the_kernels_peaks(void **state)
{
	struct job_run *run = *state;

	run->interval_ns = 600 * NS_PER_S;
	work(run, 144);
	end(run, 0, 0);
	slurm_says(run, "COMPLETED", 0, 0);
	/* On fewer CPUs, 2.4 times the day. */
	assert_string_equal(conclude(run)->fit.line, "sbatch --cpus-per-task=1 --time=2-10:00:00");
	assert_int_equal(run->result.pss_peak.status, STATUS_PARTIAL);
}

static void peaks_between_samples_may_all_have_come_at_once(void **state)
{
	struct job_run *run = *state;

	run->interval_ns = 10 * NS_PER_S;
	work(run, 10);
	end(run, 0, 1 << 30);
	slurm_says(run, "COMPLETED", 0, 0);
	assert_has(conclude(run)->fit.line, " --mem=20G ");
	/* With the second that each used after its last sample, which no heir in the job shows. */
	assert_int_equal(lround(run->result.flows[FLOW_CPU].number), MADE_CPUS * 51);
}

static void a_cgroup_has_the_spikes_and_the_cpu_time_that_samples_miss(void **state)
{
	struct job_run *run = *state;

	entity_set(&run->cgroup, ALLOC_MEM_CHARGED, 2ULL << 30);
	entity_set(&run->cgroup, ALLOC_MEM_CACHE, 1ULL << 30);
	entity_set(&run->cgroup, ALLOC_MEM_PEAK, 11ULL << 30);
	entity_set(&run->cgroup, ALLOC_CPU_TIME, 1000 * NS_PER_S);
	run->interval_ns = 10 * NS_PER_S;
	work(run, 10);
	end(run, 0, MADE_RANK_RSS);
	slurm_says(run, "COMPLETED", 0, 0);
	assert_has(conclude(run)->fit.line, " --mem=13G ");
	assert_int_equal(lround(run->result.flows[FLOW_CPU].number), 1000);
	assert_int_equal(
		lround(run->result.tallies[TALLY_USERS].rows.items[0]->flows[FLOW_CPU].number),
		1000);
	assert_int_equal(lround(run->result.tallies[TALLY_PROGRAMS].rest->flows[FLOW_CPU].number),
			 1000 - MADE_CPUS * 51);
}

static void there_is_no_advice_for_a_part_of_the_run(void **state)
{
	struct job_run *run = *state;

	work(run, 10);
	assert_string_equal(conclude(run)->fit.no_advice, "it had not finished");
	end(run, 0, 0);
	assert_has(conclude(run)->fit.no_advice, "nodes that this report does not cover");
	slurm_says(run, "COMPLETED", 0, 0);
	assert_string_equal(conclude(run)->fit.no_advice, "");
	run->context.record.nodes = 2;
	assert_has(conclude(run)->fit.no_advice, "nodes that this report does not cover");
	slurm_says(run, "COMPLETED", 0, 0);
	run->context.record.end_wall_ns += 60 * NS_PER_S;
	assert_has(conclude(run)->fit.no_advice, "do not cover the whole run");
}

static void slurm_tells_what_no_sample_can(void **state)
{
	static const struct {
		const char *state;
		int exit_status;
		int exit_signal;
		enum ending_kind kind;
	} cases[] = {
		{ "TIMEOUT", 0, 0, ENDING_TIME_LIMIT }, /* the script has caught SIGTERM */
		{ "CANCELLED", 0, SIGTERM, ENDING_CANCELLED },
		{ "OUT_OF_MEMORY", 0, 125, ENDING_OUT_OF_MEMORY },
		{ "NODE_FAIL", 1, 0, ENDING_KILLED },
		{ "FAILED", 139, 0, ENDING_CRASHED },
		{ "FAILED", 0, SIGKILL, ENDING_KILLED }, /* far below its limit */
		{ "FAILED", 2, 0, ENDING_FAILED },
		{ "RUNNING", 0, 0, ENDING_RUNNING }, /* between two steps */
	};
	struct job_run *run = *state;

	work(run, 5);
	end(run, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		slurm_says(run, cases[i].state, cases[i].exit_status, cases[i].exit_signal);
		assert_int_equal(conclude(run)->ending.kind, cases[i].kind);
		assert_true(run->result.fit.no_advice[0] && !run->result.fit.line[0]);
	}
}

static void a_script_that_goes_on_after_a_crash_gets_no_advice(void **state)
{
	struct job_run *run = *state;

	work(run, 5);
	end(run, SIGSEGV, 0);
	slurm_says(run, "COMPLETED", 0, 0);
	assert_has(written(run, ACCOUNT_HTML), "solver (1000) crashed with SIGSEGV");
	assert_string_equal(run->result.ending.headline,
			    "Succeeded, but one of its processes did not");
	assert_has(run->result.fit.no_advice, "did not finish");
}

static void a_kill_that_the_cgroup_counts_is_for_lack_of_memory(void **state)
{
	struct job_run *run = *state;

	entity_set(&run->cgroup, ALLOC_OOM_KILLS, 0);
	work(run, 5);
	entity_set(&run->cgroup, ALLOC_OOM_KILLS, 1);
	end(run, SIGKILL, MADE_RANK_RSS);
	assert_int_equal(conclude(run)->ending.kind, ENDING_OUT_OF_MEMORY);
	assert_has(run->result.ending.cause, "The kernel killed a process");
	assert_int_equal(run->result.findings.items[0].kind, FINDING_OOM_KILL);
}

static void the_record_of_another_job_with_its_number_is_not_taken(void **state)
{
	struct job_run *run = *state;

	work(run, 5);
	slurm_says(run, "COMPLETED", 0, 0);

	struct job_record other = run->context.record;
	assert_true(account_matches_record(run->account, &other));
	other.uid++;
	assert_false(account_matches_record(run->account, &other));
	other = run->context.record;
	other.start_wall_ns += NS_PER_DAY;
	other.end_wall_ns += NS_PER_DAY;
	assert_false(account_matches_record(run->account, &other));
}

static void a_finding_does_not_name_another_users_process(void **state)
{
	struct job_run *run = *state;
	struct query *query = &run->reporting.query;
	struct finding blocked = { FINDING_BLOCKED,
				   1,
				   { .pid = MADE_FIRST_RANK },
				   .text = "held by secret (2)",
				   .known = UINT64_C(1) << NUMBER_BLOCKER,
				   .numbers[NUMBER_BLOCKER] = 2 };

	work(run, 1);
	assert_true(query_accept(query, next_sample(run)) >= 0);
	assert_true(ARRAY_PUSH(&query->findings, blocked));
	blocked = (struct finding){ FINDING_SWAPPING, 2, { .pid = 2 }, .text = "secret (2) swaps" };
	assert_true(ARRAY_PUSH(&query->findings, blocked));
	assert_int_equal(account_observe(run->account, query), 0);
	assert_has(written(run, ACCOUNT_JSON), "is held up by a process of another user");
	assert_null(strstr(buffer_string(&run->out), "secret"));
}

static void any_values_give_whole_reports(void **state)
{
	static const char *const ways[] = { "--report -", "--report - -u 0,1,2" };

	(void)state;
	for (uint64_t seed = 1; seed <= 6; seed++) {
		struct random_snapshots random;
		struct job_run run = { 0 };
		void *to_close = &run;

		assert_int_equal(reporting_open(&run.reporting, ways[seed % 2], NULL), 0);
		run.account = account_new(&run.reporting.settings->spec, NULL);
		random_snapshots_make(&random, seed, 20, 12, RANDOM_SNAPSHOTS_LIMIT);
		for (size_t i = 0; i < random.count; i++)
			deliver(&run, snapshot_hold(random.snapshots[i]));
		assert_has(written(&run, ACCOUNT_HTML), "</html>\n");
		assert_has(written(&run, ACCOUNT_TEXT), "Notes\n");
		assert_has(written(&run, ACCOUNT_JSON), "\"notes\": [");
		random_snapshots_free(&random);
		close_run(&to_close);
	}
}

/* Every figure is noise, every table is full, and every name is of the dearest character. */
static void the_largest_page_is_under_300_kb(void **state)
{
	static struct time_series series[SERIES_COUNT];
	struct job_run *run = *state;
	struct tally tallies[TALLY_COUNT] = { 0 };
	struct finding finding = { .since_wall_ns = START_NS };
	char name[400] = "";
	uint64_t seed = 1;

	work(run, 1);
	conclude(run);
	for (int64_t i = 0; i < SERIES_COUNT * SERIES_BINS * 2; i++) {
		const int64_t step_ns = 5 * NS_PER_MS << 18;
		const int64_t at_ns = START_NS + i / SERIES_COUNT * step_ns;

		series_add(&series[i % SERIES_COUNT], at_ns, at_ns + step_ns,
			   value_of(random_below(&seed, 999)));
	}
	memset(name, '"', sizeof name - 1);
	for (int i = 0; i < TALLY_COUNT * 200; i++) {
		struct text *text = text_new(span_of(name));

		tally_row(&tallies[i % TALLY_COUNT], i % TALLY_COUNT == TALLY_RANKS ? NULL : text,
			  i)
			->processes = 1;
		text_drop(text);
	}
	memcpy(finding.text, name, 200);
	for (int i = 0; i < 100; i++)
		assert_true(ARRAY_PUSH(&run->result.findings, finding));
	run->result.series = series;
	run->result.tallies = tallies;
	run->result.node_count = 200;
	run->result.end_ns = series[0].end_ns;
	account_write(&run->result, ACCOUNT_HTML, &run->out);
	assert_in_range(run->out.length, 150000, 300000);
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		tally_free(&tallies[id]);
}

int main(void)
{
#define ON_RUN(test) cmocka_unit_test_setup_teardown(test, open_run, close_run)
	const struct CMUnitTest tests[] = {
		ON_RUN(a_job_that_succeeds_gets_its_line),
		ON_RUN(time_spent_waiting_for_a_cpu_counts_as_demand),
		ON_RUN(samples_far_apart_size_memory_only_by_the_kernels_peaks),
		ON_RUN(peaks_between_samples_may_all_have_come_at_once),
		ON_RUN(a_cgroup_has_the_spikes_and_the_cpu_time_that_samples_miss),
		ON_RUN(there_is_no_advice_for_a_part_of_the_run),
		ON_RUN(slurm_tells_what_no_sample_can),
		ON_RUN(a_script_that_goes_on_after_a_crash_gets_no_advice),
		ON_RUN(a_kill_that_the_cgroup_counts_is_for_lack_of_memory),
		ON_RUN(the_record_of_another_job_with_its_number_is_not_taken),
		ON_RUN(a_finding_does_not_name_another_users_process),
		cmocka_unit_test(any_values_give_whole_reports),
		ON_RUN(the_largest_page_is_under_300_kb),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The peak of a command's memory, against a model of its pages under random schedules. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/query/advice.h"
#include "support/random.h"
#include "support/test.h"

#define MB (1024.0 * 1024)
/* The model's pages are this large. */
#define BLOCK (8 * MB)

enum {
	SCHEDULES = 1500,
	SAMPLES = 50,
	MOST_PROCESSES = 40,
	MOST_BLOCKS = 192,
	SEGMENT_BLOCKS = 64,
	FORKED = 0x40,
	FIRST_PID = 1 << 23, /* beyond any real one */
};

struct process {
	struct task record;
	unsigned blocks[MOST_BLOCKS]; /* of anonymous memory */
	unsigned count;
	unsigned mapped; /* blocks of the one shared segment */
	double faulted;
	bool churns;
};

struct world {
	uint64_t seed;
	struct process processes[MOST_PROCESSES];
	unsigned count;
	pid_t last_pid;
	unsigned sharers[MOST_PROCESSES * MOST_BLOCKS + 1]; /* of each block */
	int64_t time_ns;
	unsigned read_percent; /* the chance that a process's PSS is read at a sample */
	bool has_kernel_figure;
	double freed_by_others; /* who are out of sight */

	struct footprint_tracker tracker;
	double recent[4];
	double peak;
	double held_peak; /* for 3 s */
};

static unsigned new_block(struct world *world, struct process *process)
{
	unsigned block = 0;

	while (world->sharers[block])
		block++;
	world->sharers[block] = 1;
	process->faulted += BLOCK;
	return block;
}

static void grow(struct world *world, struct process *process, unsigned count)
{
	while (count-- && process->count < MOST_BLOCKS)
		process->blocks[process->count++] = new_block(world, process);
}

static void shrink(struct world *world, struct process *process, unsigned count)
{
	while (count-- && process->count)
		world->sharers[process->blocks[--process->count]]--;
}

static void write_to(struct world *world, struct process *process, unsigned first, unsigned count)
{
	for (unsigned i = 0; i < count && process->count; i++) {
		unsigned *block = &process->blocks[(first + i) % process->count];

		if (world->sharers[*block] > 1) {
			world->sharers[*block]--;
			*block = new_block(world, process);
		}
	}
}

static void fork_from(struct world *world, const struct process *parent)
{
	if (world->count == MOST_PROCESSES)
		return;

	struct process *child = &world->processes[world->count++];
	*child = (struct process){ .count = parent->count };
	memcpy(child->blocks, parent->blocks, sizeof child->blocks);
	for (unsigned i = 0; i < child->count; i++)
		world->sharers[child->blocks[i]]++;
	task_init(&child->record, (struct task_id){ .pid = ++world->last_pid });
	task_set(&child->record, FIELD_PPID, parent->record.id.pid);
	task_set(&child->record, FIELD_FLAGS, FORKED);
}

static void end(struct world *world, unsigned index)
{
	struct process *process = &world->processes[index];

	shrink(world, process, MOST_BLOCKS);
	memmove(process, process + 1, (--world->count - index) * sizeof *process);
}

static double segment_share(const struct world *world, const struct process *process, double *uss)
{
	double blocks = 0;

	for (unsigned block = 0; block < process->mapped; block++) {
		unsigned sharers = 0;

		for (unsigned i = 0; i < world->count; i++)
			sharers += world->processes[i].mapped > block;
		blocks += 1.0 / sharers;
		*uss += sharers == 1 ? BLOCK : 0;
	}
	return blocks * BLOCK;
}

/* Returns its true PSS. */
static double measure(const struct world *world, struct process *process, bool reads_pss)
{
	struct task *record = &process->record;
	double uss = 0;
	const double segment = segment_share(world, process, &uss);
	double anon = 0;

	for (unsigned i = 0; i < process->count; i++) {
		anon += BLOCK / world->sharers[process->blocks[i]];
		uss += world->sharers[process->blocks[i]] == 1 ? BLOCK : 0;
	}
	task_set(record, FIELD_RSS, (int64_t)((process->count + process->mapped) * BLOCK));
	task_set(record, FIELD_NOSHARE, (int64_t)(process->count * BLOCK));
	task_set(record, FIELD_MINOR_FAULTS, (int64_t)process->faulted / getpagesize());
	task_set_status(record, FROM_STAT, STATUS_OK, world->time_ns);
	task_set_status(record, FROM_STATM, STATUS_OK, world->time_ns);
	if (reads_pss) {
		task_set(record, FIELD_PSS, (int64_t)(anon + segment));
		task_set(record, FIELD_PSS_ANON, (int64_t)anon);
		task_set(record, FIELD_USS, (int64_t)uss);
		task_set_status(record, FROM_SMAPS, STATUS_OK,
				world->time_ns + 1 + record->id.pid - FIRST_PID);
	}
	return anon + segment;
}

static struct kernel_memory kernel_figure(const struct world *world, double total)
{
	return (struct kernel_memory){ .is_known = world->has_kernel_figure,
				       .mapped = 5000 * MB - world->freed_by_others + total };
}

/* Hands the records of the first `count` processes to the tracker. */
static void observe(struct world *world, unsigned count, double total)
{
	struct member members[MOST_PROCESSES];
	struct task_list *all = task_list_new(count);
	const struct snapshot now = { .time_ns = world->time_ns, .processes = all };
	const struct query query = { .interval.now = &now, .table.listed = { members, count, 0 } };

	assert_non_null(all);
	for (unsigned i = 0; i < count; i++) {
		members[i] = (struct member){ .task = &world->processes[i].record };
		all->tasks[all->count++] = &world->processes[i].record;
	}
	footprint_poll(&world->tracker, kernel_figure(world, total));
	footprint_poll(&world->tracker, kernel_figure(world, total));
	assert_int_equal(footprint_observe(&world->tracker, &query, 0), 0);
	free(all);
}

static void sample(struct world *world)
{
	double total = 0;

	world->time_ns += NS_PER_S;
	for (unsigned i = 0; i < world->count; i++) {
		struct process *process = &world->processes[i];

		process->faulted += process->churns ? 2000 * MB : 0;
		total += measure(world, process,
				 random_below(&world->seed, 100) < world->read_percent);
	}
	observe(world, world->count, total);

	double held = world->recent[world->time_ns / NS_PER_S % 4] = total;
	for (size_t i = 0; i < ARRAY_SIZE(world->recent); i++)
		held = MIN(held, world->recent[i]);
	world->held_peak = MAX(world->held_peak, held);
	world->peak = MAX(world->peak, total);
}

/* One process does something, or all but the first do. */
static void act(struct world *world, bool may_churn)
{
	const unsigned kind = random_below(&world->seed, 16);
	const unsigned amount = 1 + random_below(&world->seed, 48);
	const bool is_for_all = world->count > 1 && random_below(&world->seed, 2);
	const unsigned first = is_for_all ? 1 : random_below(&world->seed, world->count);

	for (unsigned i = is_for_all ? world->count : first + 1; i-- > first;) {
		struct process *process = &world->processes[i];

		if (kind < 2 && i == first)
			for (unsigned n = kind ? 1 : amount / 3; n--;)
				fork_from(world, is_for_all ? world->processes : process);
		else if (kind == 2)
			write_to(world, process, amount % 2 * i * amount, amount);
		else if (kind == 3)
			grow(world, process, amount);
		else if (kind == 4)
			shrink(world, process, amount);
		else if (kind == 5 && i)
			end(world, i);
		else if (kind == 6)
			process->mapped = MIN(amount * 2, SEGMENT_BLOCKS) * (amount % 4 != 0);
		else if (kind == 7)
			process->churns = may_churn;
	}
}

static struct world *start(uint64_t seed, unsigned read_percent, bool has_kernel_figure)
{
	struct world *world = calloc(1, sizeof *world);

	assert_non_null(world);
	world->seed = seed;
	world->read_percent = read_percent;
	world->has_kernel_figure = has_kernel_figure;
	world->count = 1;
	task_init(&world->processes[0].record,
		  (struct task_id){ .pid = world->last_pid = FIRST_PID });
	footprint_start(&world->tracker, kernel_figure(world, 0));
	grow(world, world->processes, 125);
	sample(world);
	return world;
}

static double advised(const struct world *world)
{
	const struct need need = { .memory = footprint_result(&world->tracker,
							      (struct reaped_use){ 0 }) };

	return need_memory_limit(&need, (struct site_rules){ .measure = MEASURE_CHARGE });
}

static void finish(struct world *world)
{
	footprint_free(&world->tracker);
	free(world);
}

static void check(const struct world *world, unsigned seed)
{
	const struct value peak = footprint_pss_peak(&world->tracker, 0);
	const bool is_sure = peak.status == STATUS_OK;

	if (peak.number > 1.1 * world->peak || (is_sure && peak.number < 0.9 * world->held_peak))
		fail_msg("seed %u: pss_peak is %.0fM, %s; the peak was %.0fM, and %.0fM was held",
			 seed, peak.number / MB, is_sure ? "unmarked" : "marked", world->peak / MB,
			 world->held_peak / MB);
	if (advised(world) < world->peak ||
	    (world->has_kernel_figure && advised(world) > 2 * world->peak))
		fail_msg("seed %u: %.0fM is advised for a peak of %.0fM", seed, advised(world) / MB,
			 world->peak / MB);
}

static void the_peak_is_right_or_marked_and_the_advice_is_safe(void **state)
{
	static const unsigned read_percents[] = { 3, 10, 30, 100 };
	unsigned unmarked = 0;

	(void)state;
	for (unsigned seed = 0; seed < SCHEDULES; seed++) {
		struct world *world = start(seed, read_percents[seed % 4], seed / 4 % 2);

		for (unsigned i = 0; i < SAMPLES; i++) {
			act(world, seed / 8 % 2);
			sample(world);
		}
		check(world, seed);
		unmarked += world->read_percent == 100 &&
			    footprint_pss_peak(&world->tracker, 0).status == STATUS_OK;
		finish(world);
	}
	/* A mark on everything would pass the checks above. */
	assert_in_range(unmarked, SCHEDULES / 4 * 9 / 10, SCHEDULES);
}

static void copying_on_write_between_readings_is_marked_and_advised_for(void **state)
{
	struct world *world = start(1, 100, false);

	(void)state;
	for (unsigned i = 0; i < 32; i++)
		fork_from(world, world->processes);
	sample(world);
	world->read_percent = 0;
	for (unsigned i = 1; i <= 32; i++)
		write_to(world, &world->processes[i], 8 * i, 8);
	for (unsigned i = 0; i < 4; i++)
		sample(world);
	assert_int_equal(lround(world->peak / MB), 3048);
	assert_int_equal(footprint_pss_peak(&world->tracker, 0).status, STATUS_PARTIAL);
	assert_in_range(lround(advised(world) / MB), 3048 * 1.2, 3048 * 1.3);
	finish(world);
}

static void a_neighbour_that_frees_memory_does_not_hide_the_peak(void **state)
{
	struct world *world = start(1, 100, true);

	(void)state;
	for (unsigned i = 0; i < 8; i++)
		fork_from(world, world->processes);
	sample(world);
	world->read_percent = 0;
	for (unsigned i = 1; i <= 8; i++)
		write_to(world, &world->processes[i], 8 * i, 4);
	world->freed_by_others = 256 * MB;
	for (unsigned i = 0; i < 4; i++)
		sample(world);
	assert_int_equal(lround(world->peak / MB), 1256);
	assert_int_equal(footprint_pss_peak(&world->tracker, 0).status, STATUS_PARTIAL);
	assert_int_equal(lround(footprint_pss_bound(&world->tracker, 0) / MB), 1256);
	assert_true(advised(world) >= 1.2 * world->peak);
	finish(world);
}

static void a_neighbour_that_empties_tmpfs_does_not_hide_what_was_written(void **state)
{
	static const double shmem[] = { 900 * MB, 400 * MB, 1000 * MB };
	struct footprint_tracker tracker = { 0 };
	const struct snapshot now = { .time_ns = NS_PER_S, .processes = task_list_new(0) };

	(void)state;
	footprint_start(&tracker, (struct kernel_memory){ .is_known = true, .shmem = shmem[0] });
	for (size_t i = 1; i < ARRAY_SIZE(shmem); i++)
		footprint_poll(&tracker,
			       (struct kernel_memory){ .is_known = true, .shmem = shmem[i] });
	assert_int_equal(footprint_observe(&tracker,
					   &(struct query){ .interval.now = &now,
							    .spec = &(struct spec){ 0 } },
					   0),
			 0);
	assert_int_equal(
		lround(footprint_result(&tracker, (struct reaped_use){ .written = 600 * MB })
			       .tmpfs /
		       MB),
		600);
	footprint_free(&tracker);
	task_list_drop(now.processes);
}

static void forks_add_nothing_whenever_they_are_read(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 20; seed++) {
		struct world *world = start(seed, 100, false);

		world->read_percent = 30;
		for (unsigned i = 0; i < 16; i++) {
			fork_from(world, world->processes);
			sample(world);
		}

		const struct value peak = footprint_pss_peak(&world->tracker, 0);
		assert_int_equal(lround(peak.number / MB), 1000);
		assert_int_equal(peak.status, STATUS_OK);
		assert_in_range(lround(advised(world) / MB), 1200, 1300);
		finish(world);
	}
}

/* Each worker's share is read just before it exits, which raises the shares of the rest. */
static void exits_between_the_readings_add_nothing(void **state)
{
	struct world *world = start(1, 100, false);

	(void)state;
	for (unsigned i = 1; i < 32; i++)
		fork_from(world, world->processes);
	sample(world);

	const long advised_before = lround(advised(world) / MB);
	while (world->count > 1) {
		const unsigned staying = world->count / 4 + 1;

		world->time_ns += NS_PER_S;
		for (unsigned i = world->count; i--;) {
			measure(world, &world->processes[i], true);
			shrink(world, &world->processes[i], i < staying ? 0 : MOST_BLOCKS);
		}
		observe(world, world->count, 1000 * MB);
		observe(world, world->count, 1000 * MB);
		world->count = staying;
	}
	assert_int_equal(lround(footprint_pss_peak(&world->tracker, 0).number / MB), 1000);
	assert_int_equal(lround(advised(world) / MB), advised_before);
	finish(world);
}

static void the_share_that_an_outsider_leaves_is_in_the_peak(void **state)
{
	struct world *world = start(1, 100, false);

	(void)state;
	fork_from(world, world->processes);
	shrink(world, &world->processes[1], MOST_BLOCKS);
	world->processes[0].mapped = SEGMENT_BLOCKS;
	for (unsigned i = 0; i < 6; i++) {
		world->processes[1].mapped = i < 3 ? SEGMENT_BLOCKS : 0;
		world->time_ns += NS_PER_S;
		observe(world, 1, measure(world, world->processes, true));
	}

	const struct value peak = footprint_pss_peak(&world->tracker, 0);
	assert_int_equal(lround(peak.number / MB), 1512);
	assert_int_equal(peak.status, STATUS_OK);
	assert_true(advised(world) > 1512 * MB);
	finish(world);
}

static void forks_during_a_slow_scan_add_nothing(void **state)
{
	struct world *world = start(1, 100, false);
	struct pss_bounds bounds = { 0 };

	(void)state;
	for (unsigned i = 0; i < 4; i++)
		fork_from(world, world->processes);
	pss_bounds_begin(
		&bounds,
		&(struct snapshot){
			.time_ns = world->time_ns }); /* the parent was read just after this */
	pss_bounds_add(&bounds, &world->processes[0].record);
	world->time_ns += 100 * NS_PER_MS;
	for (unsigned i = 1; i < world->count; i++) {
		measure(world, &world->processes[i], true);
		pss_bounds_add(&bounds, &world->processes[i].record);
	}
	assert_int_equal(pss_bounds_end(&bounds), 0);
	assert_in_range(lround(bounds.low / MB), 800, 1000);
	pss_bounds_free(&bounds);
	finish(world);
}

static void a_fork_between_the_scan_and_the_readings_does_not_lower_the_bound(void **state)
{
	struct world *world = start(1, 100, false);
	struct pss_bounds *bounds = &world->tracker.bounds;

	(void)state;
	for (unsigned i = 0; i < 3; i++)
		fork_from(world, world->processes);
	for (unsigned listed = 1; listed <= 4; listed += 3) {
		world->time_ns += NS_PER_S;
		pss_bounds_begin(bounds, &(struct snapshot){ .time_ns = world->time_ns,
							     .boot_ns = world->time_ns });
		for (unsigned i = 0; i < listed; i++) {
			measure(world, &world->processes[i], listed == 1);
			pss_bounds_add(bounds, &world->processes[i].record);
		}
		assert_int_equal(pss_bounds_end(bounds), 0);
	}
	assert_int_equal(lround(bounds->high / MB), 1000);
	finish(world);
}

static void the_peak_is_no_less_than_one_process_holds(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 20; seed++) {
		struct world *world = start(seed, 100, false);

		world->read_percent = 70;
		grow(world, world->processes, 50);
		for (unsigned i = 0; i < 7; i++)
			fork_from(world, world->processes);
		sample(world);
		assert_int_equal(lround(footprint_pss_peak(&world->tracker, 0).number / MB), 1400);
		finish(world);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_peak_is_right_or_marked_and_the_advice_is_safe),
		cmocka_unit_test(copying_on_write_between_readings_is_marked_and_advised_for),
		cmocka_unit_test(a_neighbour_that_frees_memory_does_not_hide_the_peak),
		cmocka_unit_test(a_neighbour_that_empties_tmpfs_does_not_hide_what_was_written),
		cmocka_unit_test(forks_add_nothing_whenever_they_are_read),
		cmocka_unit_test(exits_between_the_readings_add_nothing),
		cmocka_unit_test(the_share_that_an_outsider_leaves_is_in_the_peak),
		cmocka_unit_test(forks_during_a_slow_scan_add_nothing),
		cmocka_unit_test(a_fork_between_the_scan_and_the_readings_does_not_lower_the_bound),
		cmocka_unit_test(the_peak_is_no_less_than_one_process_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}


#include "proctop/procfs/smaps.h"
#include "proctop/procfs/task_files.h"
#include "support/test.h"

/* Each number is its own position. */
#define UP_TO_RSS "S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 -19 20 21 22 23 24"
#define AFTER_RSS " 18446744073709551615 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43\n"

static const struct kernel_units units = { .tick_ns = 10, .page_bytes = 4096 };

static void stat_fields_are_at_their_positions(void **state)
{
	struct task_stat stat;
	struct task task;

	(void)state;
	task_init(&task, (struct task_id){ .pid = 1 });
	assert_true(stat_parse(span_of("1 (x) " UP_TO_RSS AFTER_RSS), &stat));
	stat_store(&stat, units, &task);
	assert_int_equal(task.fields[FIELD_STATE], 'S');
	assert_int_equal(task.fields[FIELD_PPID], 4);
	assert_int_equal(task.fields[FIELD_MINOR_FAULTS], 10);
	assert_int_equal(task.fields[FIELD_MAJOR_FAULTS], 12);
	assert_int_equal(task.fields[FIELD_USER_TIME], 140);
	assert_int_equal(task.fields[FIELD_SYSTEM_TIME], 150);
	assert_int_equal(task.fields[FIELD_REAPED_TIME], 330);
	assert_true(task.fields[FIELD_NICE] == -19);
	assert_int_equal(task.fields[FIELD_THREADS], 20);
	assert_int_equal(task.fields[FIELD_RSS], 24 * 4096);
	assert_int_equal(task.fields[FIELD_LAST_CPU], 39);
	assert_int_equal(stat.at[STAT_STARTTIME], 22);
	assert_int_equal(stat.at[STAT_BLKIO_TICKS], 42);
}

static void a_name_runs_to_the_last_bracket(void **state)
{
	struct task_stat stat;

	(void)state;
	assert_true(stat_parse(span_of("1 (a) R 1 (b) " UP_TO_RSS), &stat));
	assert_span_equal(stat.name, "a) R 1 (b");
	assert_true(stat_parse(span_of("1 () " UP_TO_RSS), &stat));
	assert_span_equal(stat.name, "");
	assert_true(stat_parse(span_of("1 (a\nb) " UP_TO_RSS), &stat));
	assert_span_equal(stat.name, "a\nb");
	assert_int_equal(stat.last, STAT_RSS);
}

static void a_broken_stat_is_refused(void **state)
{
	static const char *const texts[] = { "", "1 (x", "1 )x( " UP_TO_RSS, "1 (x) S 4 5",
					     "1 (x) 7 " UP_TO_RSS };
	struct task_stat stat;

	(void)state;
	for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++)
		assert_false(stat_parse(span_of(texts[i]), &stat));
}

static void noshare_is_resident_less_shared(void **state)
{
	struct task task;

	(void)state;
	task_init(&task, (struct task_id){ .pid = 1 });
	assert_true(statm_store(span_of("900 100 30 1 0 50 0\n"), units, &task));
	assert_int_equal(task.fields[FIELD_RSS], 100 * 4096);
	assert_int_equal(task.fields[FIELD_NOSHARE], 70 * 4096);
	assert_true(statm_store(span_of("900 100 101"), units, &task));
	assert_int_equal(task.fields[FIELD_NOSHARE], 0);
	assert_false(statm_store(span_of("900 100"), units, &task));
}

static void keys_match_whole_and_at_the_start_of_a_line(void **state)
{
	const struct span status = span_of("Name:\tUid: 7 7\nUids:\t8 8\nUid:\t1\t2\t3\t4\n"
					   "VmSwap:\t  12 kB\n");
	struct span value;
	int64_t number;

	(void)state;
	assert_true(status_effective_uid(status, &number));
	assert_int_equal(number, 2);
	assert_true(keyed_find(status, "VmSwap", &value) && keyed_number(value, &number));
	assert_int_equal(number, 12288);
	assert_false(keyed_find(status, "Swap", &value));
}

static void io_says_which_counters_it_has(void **state)
{
	int64_t counts[IO_COUNTER_COUNT];

	(void)state;
	assert_int_equal(
		io_parse(span_of("cancelled_write_bytes: 9\nwrite_bytes: 6\nsyscr: 3\n"), counts),
		1 << IO_DISK_WRITE | 1 << IO_READ_OPS);
	assert_int_equal(counts[IO_DISK_WRITE], 6);
	assert_int_equal(counts[IO_READ_OPS], 3);
}

static void limits_are_the_soft_ones_and_can_be_lifted(void **state)
{
	struct task task;

	(void)state;
	task_init(&task, (struct task_id){ .pid = 1 });
	task_set_status(&task, FROM_LIMITS, STATUS_OK, 1);
	limits_store(
		span_of("Max data size  5  6  bytes\nMax address space  7  unlimited  bytes\n"),
		&task);
	assert_int_equal(task.fields[FIELD_DATA_LIMIT], 5);
	assert_int_equal(task.fields[FIELD_VSIZE_LIMIT], 7);
	limits_store(span_of("Max address space  unlimited  unlimited  bytes\n"), &task);
	assert_int_equal(task_status(&task, FIELD_VSIZE_LIMIT), STATUS_UNSUPPORTED);
}

static void a_schedstat_of_zeros_is_none(void **state)
{
	struct schedstat times;

	(void)state;
	assert_true(schedstat_parse(span_of("10 20 3\n"), &times));
	assert_true(times.run_ns == 10 && times.wait_ns == 20);
	assert_false(schedstat_parse(span_of("0 0 0\n"), &times));
}

static void the_most_telling_cgroup_is_chosen(void **state)
{
	static const char *const cases[][2] = {
		{ "0::/a:b\n", "/a:b" },
		{ "0::/\n", "/" },
		{ "3:cpu:/c\n2:blkio,memory:/m\n1:name=systemd:/s\n0::/u\n", "/m" },
		{ "2:memory:/\n1:name=systemd:/s\n0::/u\n", "/u" },
		{ "3:cpu:/c\n2:memory:/\n1:name=systemd:/s\n", "/s" },
	};
	struct span path;

	(void)state;
	for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
		assert_true(cgroup_parse(span_of(cases[i][0]), &path));
		assert_span_equal(path, cases[i][1]);
	}
	assert_false(cgroup_parse(span_of("nonsense\n"), &path));
}

static void cgroup_paths_are_joined_while_they_fit(void **state)
{
	const struct span text = span_of("4:a:/x\n3:b:/x\n2:c:/\n1:d:/long\n0::/y\n");
	char out[16];

	(void)state;
	assert_span_equal(cgroup_join_paths(text, out, sizeof out), "/x//long//y/");
	assert_span_equal(cgroup_join_paths(text, out, 7), "/x//y/");
}

static void a_command_line_loses_its_padding(void **state)
{
	char bytes[] = "sshd:\0me\0\0 \0";

	(void)state;
	assert_span_equal(cmdline_join(bytes, sizeof bytes), "sshd: me");
}

static void smaps_keys_are_told_apart_and_summed(void **state)
{
	struct span text = span_of("Pss: 1 kB\nPss_Anon: 20 kB\nPss_Dirty: 300 kB\nSwapPss: 9 kB\n"
				   "Private_Clean: 2 kB\nPrivate_Dirty: 3 kB\nPss: 4 kB\n");
	struct smaps_sum sum = { 0 };

	(void)state;
	while (text.length)
		smaps_add_line(&sum, span_cut(&text, '\n'));
	assert_int_equal(sum.present, 1 << SMAPS_PSS | 1 << SMAPS_PSS_ANON | 1 << SMAPS_USS);
	assert_int_equal(sum.figures[SMAPS_PSS], 5 * 1024);
	assert_int_equal(sum.figures[SMAPS_USS], 5 * 1024);
}

static void an_area_keeps_the_spaces_of_its_name(void **state)
{
	struct smaps_area area;

	(void)state;
	assert_true(smaps_area_parse(span_of("1000-a000 rw-s 0 08:01 77   /a b (deleted)"), &area));
	assert_true(area.start == 0x1000 && area.end == 0xa000 && area.is_shared);
	assert_span_equal(area.name, "/a b (deleted)");
	assert_true(smaps_area_parse(span_of("1000-2000 ---p 0 00:00 0 "), &area));
	assert_false(area.is_accessible || area.has_name);
	assert_false(smaps_area_parse(span_of("AnonHugePages: 0 kB"), &area));
}

static void numa_pages_have_their_own_size(void **state)
{
	const struct span line =
		span_of("7f00 default huge N0=1 N3=2 N999=5 kernelpagesize_kB=2048");
	int64_t bytes[NUMA_NODE_LIMIT] = { 0 };
	uint64_t start;

	(void)state;
	numa_maps_add_line(line, bytes);
	assert_true(bytes[0] == 2 << 20 && bytes[1] == 0 && bytes[3] == 4 << 20);
	assert_true(numa_maps_start(line, &start) && start == 0x7f00);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stat_fields_are_at_their_positions),
		cmocka_unit_test(a_name_runs_to_the_last_bracket),
		cmocka_unit_test(a_broken_stat_is_refused),
		cmocka_unit_test(noshare_is_resident_less_shared),
		cmocka_unit_test(keys_match_whole_and_at_the_start_of_a_line),
		cmocka_unit_test(io_says_which_counters_it_has),
		cmocka_unit_test(limits_are_the_soft_ones_and_can_be_lifted),
		cmocka_unit_test(a_schedstat_of_zeros_is_none),
		cmocka_unit_test(the_most_telling_cgroup_is_chosen),
		cmocka_unit_test(cgroup_paths_are_joined_while_they_fit),
		cmocka_unit_test(a_command_line_loses_its_padding),
		cmocka_unit_test(smaps_keys_are_told_apart_and_summed),
		cmocka_unit_test(an_area_keeps_the_spaces_of_its_name),
		cmocka_unit_test(numa_pages_have_their_own_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

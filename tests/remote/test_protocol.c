/* The demand on its way to an agent, and the agent's end. */
#include <fcntl.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/remote/agent.h"
#include "proctop/remote/protocol.h"
#include "remote/escape.h"
#include "support/random.h"
#include "support/test.h"

enum {
	HOST_COUNT = 3
};

static int read_all(struct protocol_reader *reader, struct span lines)
{
	int order = ORDER_NONE;

	while (lines.length)
		order = protocol_read(reader, span_cut(&lines, '\n'));
	return order;
}

static proc_file_set any_proc_files(uint64_t *seed)
{
	return (proc_file_set)random_next(seed) & (PROC_FILE(FROM_RECORDER + 1) - 1);
}

/* Adds one task to the demand of all hosts, and to that which its host should get. */
static void add_task(struct demand *all, struct demand *parts, uint64_t *seed)
{
	const unsigned host = random_below(seed, HOST_COUNT);
	struct want want = { (pid_t)random_below(seed, 9), (pid_t)random_below(seed, 3),
			     any_proc_files(seed),
			     (enum urgency)random_below(seed, URGENCY_FOCUSED + 1), 0 };
	struct counted what = { .kind = COUNTED_TASK,
				.task = { want.pid, want.tid, (int64_t)(random_next(seed) >> 1) } };

	assert_true(ARRAY_PUSH(&parts[host].wants, want));
	assert_int_equal(demand_add_counted(&parts[host], what), 0);
	want.host = what.host = host;
	assert_true(ARRAY_PUSH(&all->wants, want));
	assert_int_equal(demand_add_counted(all, what), 0);
}

static void each_host_gets_exactly_its_part(void **state)
{
	struct protocol_reader reader = { 0 };
	struct buffer lines = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (uint64_t round = 1; round <= 200; round++) {
		struct demand all = { .of_all = any_proc_files(&seed),
				      .of_threads = any_proc_files(&seed),
				      .lists = 1U << LIST_REMOTE_IO,
				      .delay_ns = NS_PER_S };
		struct demand parts[HOST_COUNT] = { all, all, all };

		all.detail = parts[1].detail = (struct task_id){ 7, 0, 5 };
		all.lists = parts[1].lists |= 1U << LIST_MAPPINGS;
		all.detail_host = 1;
		for (unsigned tasks = random_below(&seed, 20); tasks; tasks--)
			add_task(&all, parts, &seed);
		demand_seal(&all);
		for (unsigned host = 0; host < HOST_COUNT; host++) {
			buffer_clear(&lines);
			protocol_write_demand(&all, host, &lines);
			protocol_close_demand(round, &lines);
			demand_seal(&parts[host]);
			assert_int_equal(read_all(&reader, buffer_span(&lines)), ORDER_DEMAND);
			assert_int_equal(reader.serial, round);
			assert_true(demand_equal(&reader.demand, &parts[host]));
			demand_free(&parts[host]);
		}
		demand_free(&all);
	}
	demand_free(&reader.demand);
	buffer_free(&lines);
}

static void a_brief_demand_is_short_and_the_same(void **state)
{
	enum {
		PROCESSES = 3000
	};
	struct demand all = { 0 };
	struct demand part = { 0 };
	struct protocol_reader reader = { 0 };
	struct buffer lines = { 0 };

	(void)state;
	for (int i = 0; i < PROCESSES; i++) {
		struct want want = { .pid = 100000 + 3 * i,
				     .proc_files = PROC_FILE(i == 7 ? FROM_IO : FROM_SMAPS) };

		assert_true(ARRAY_PUSH(&all.wants, want) && ARRAY_PUSH(&part.wants, want));
		want.host = 1;
		assert_true(ARRAY_PUSH(&all.wants, want));
	}
	demand_seal(&all);
	protocol_write_brief_demand(&all, 0, &lines);
	protocol_close_demand(1, &lines);
	assert_int_equal(read_all(&reader, buffer_span(&lines)), ORDER_DEMAND);
	assert_true(demand_equal(&reader.demand, &part));
	assert_in_range(lines.length, 0, 3 * PROCESSES);
	demand_free(&all);
	demand_free(&part);
	demand_free(&reader.demand);
	buffer_free(&lines);
}

static void a_task_heeds_only_the_orders_for_it(void **state)
{
	struct protocol_reader reader = { .task = 12 };

	(void)state;
	assert_int_equal(read_all(&reader, span_of("for 0-11\nsample\n")), ORDER_NONE);
	assert_int_equal(read_all(&reader, span_of("for 12-12\nsample\n")), ORDER_SAMPLE);
	assert_int_equal(read_all(&reader, span_of("for 13-120\nstop\n")), ORDER_NONE);
	assert_int_equal(read_all(&reader, span_of("for 0-120\nstop\n")), ORDER_STOP);
}

static void escaped_bytes_fit_slurms_lines_and_come_back_whole(void **state)
{
	static const char awkward[] = "\0\n\\@J\r";
	struct buffer lines = { 0 };
	uint64_t seed = 1;
	char bytes[5000];
	char back[sizeof bytes + 1024];
	size_t length = 0;

	(void)state;
	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = (char)(i < 256 ? (int)i : awkward[random_below(&seed, sizeof awkward)]);
	escape_lines((struct span){ bytes, sizeof bytes }, &lines);
	for (struct span rest = buffer_span(&lines); rest.length;) {
		struct span line = span_cut(&rest, '\n');

		assert_true(line.length < 1024 && !span_has(line, '\0'));
		assert_true(span_strip_prefix(&line, ESCAPED_LEAD));
		length += unescape_line(line, back + length).length;
	}
	assert_int_equal(length, sizeof bytes);
	assert_memory_equal(back, bytes, sizeof bytes);
	buffer_free(&lines);
}

static void words_of_another_version_are_skipped(void **state)
{
	struct protocol_reader reader = { 0 };

	(void)state;
	assert_int_equal(read_all(&reader, span_of("demand 5\nall gpu io\nteleport 1 2 3\nwant x\n"
						   "event cycles\nevent a/b=1,c/\nend 2\n")),
			 ORDER_DEMAND);
	assert_int_equal(reader.demand.of_all, PROC_FILE(FROM_IO));
	assert_int_equal(reader.demand.wants.count, 0);
	assert_string_equal(reader.events, "cycles,a/b=1,c/");
	demand_free(&reader.demand);
}

static void an_agent_that_is_cut_off_ends(void **state)
{
	struct source source = { .ready_fd = -1 };
	struct error error;
	int ends[2];

	(void)state;
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);

	struct agent_options options = { .input_fd = ends[0],
					 .frames_fd = -1,
					 .patience_ns = 50 * NS_PER_MS };
	const int64_t start_ns = clock_now_ns();
	assert_int_equal(agent_serve(&source, &options, &error), 0);
	assert_true(clock_now_ns() - start_ns >= options.patience_ns);
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_host_gets_exactly_its_part),
		cmocka_unit_test(a_brief_demand_is_short_and_the_same),
		cmocka_unit_test(a_task_heeds_only_the_orders_for_it),
		cmocka_unit_test(escaped_bytes_fit_slurms_lines_and_come_back_whole),
		cmocka_unit_test(words_of_another_version_are_skipped),
		cmocka_unit_test(an_agent_that_is_cut_off_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

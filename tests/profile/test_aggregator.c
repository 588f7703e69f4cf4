/* Made-up records to a profile. No mapped file exists, so functions are offsets. */

#include "profile/address_spaces.h"
#include "profile/aggregator.h"
#include "profile/histogram.h"
#include "support/random.h"
#include "support/test.h"

static struct aggregator *start(void)
{
	struct aggregator *aggregator =
		aggregator_new(&(struct symbols_options){ .root = "/nonexistent" }, EM_X86_64);

	assert_non_null(aggregator);
	assert_int_equal(aggregator_add_event(aggregator, "cycles", true), 0);
	return aggregator;
}

static void feed(struct aggregator *aggregator, enum record_kind kind, pid_t pid,
		 struct record record)
{
	record.kind = kind;
	record.pid = record.tid = pid;
	assert_int_equal(aggregator_record(aggregator, &record), 0);
}

static void map(struct aggregator *aggregator, pid_t pid, const char *path)
{
	feed(aggregator, RECORD_MAPPING, pid,
	     (struct record){
		     .mapping = { .start = 0x1000, .length = 1 << 24, .path = span_of(path) } });
}

static void sample(struct aggregator *aggregator, pid_t pid, const uint64_t *stack, size_t depth)
{
	feed(aggregator, RECORD_SAMPLE, pid,
	     (struct record){
		     .sample = { stack[0], 3,
				 .stack = { (const char *)stack, depth * sizeof *stack } } });
}

/* Samples one address, and compares the thread and function that it was counted for. */
static void assert_seen_as(struct aggregator *aggregator, pid_t pid, const char *thread,
			   const char *function)
{
	assert_int_equal(aggregator_restart(aggregator), 0);
	sample(aggregator, pid, &(uint64_t){ 0x1010 }, 1);

	struct profile *profile = aggregator_profile(aggregator, 0);
	assert_int_equal(profile->counts.count, 1);
	assert_int_equal(profile->calls.count, 3);
	assert_string_equal(profile->functions.items[1].name->chars, PROFILE_MISSING_CALLERS);
	assert_string_equal(profile->threads.items[0].name->chars, thread);
	assert_string_equal(profile->functions.items[0].name->chars, function);
	profile_drop(profile);
}

static void test_a_fork_inherits_and_an_exec_forgets(void **state)
{
	struct aggregator *aggregator = start();

	(void)state;
	assert_seen_as(aggregator, 5, ":5", "[unknown]");
	feed(aggregator, RECORD_NAME, 5, (struct record){ .name = { span_of("shell"), true } });
	map(aggregator, 5, "/nonexistent/shell");
	feed(aggregator, RECORD_FORK, 6, (struct record){ .fork = { 5, 5, false } });
	assert_seen_as(aggregator, 6, "shell", "shell+0x10");

	feed(aggregator, RECORD_NAME, 6, (struct record){ .name = { span_of("renamed"), false } });
	assert_seen_as(aggregator, 6, "renamed", "shell+0x10");
	feed(aggregator, RECORD_NAME, 6, (struct record){ .name = { span_of("tool"), true } });
	assert_seen_as(aggregator, 6, "tool", "[unknown]");
	map(aggregator, 6, "/nonexistent/tool");
	feed(aggregator, RECORD_EXIT, 6, (struct record){ 0 });
	assert_seen_as(aggregator, 6, "tool", "tool+0x10");
	assert_seen_as(aggregator, 5, "shell", "shell+0x10");

	feed(aggregator, RECORD_FORK, 6, (struct record){ .fork = { 5, 5, false } });
	assert_seen_as(aggregator, 6, "shell", "shell+0x10");
	aggregator_free(aggregator);
}

static void test_a_later_mapping_renames_an_address_that_was_seen(void **state)
{
	struct aggregator *aggregator = start();

	(void)state;
	map(aggregator, 5, "/nonexistent/old");
	sample(aggregator, 5, &(uint64_t){ 0x1010 }, 1);
	map(aggregator, 5, "/nonexistent/new");
	sample(aggregator, 5, &(uint64_t){ 0x1010 }, 1);

	struct profile *profile = aggregator_profile(aggregator, 0);
	assert_int_equal(profile->functions.count, 3);
	assert_string_equal(profile->functions.items[2].name->chars, "new+0x10");
	profile_drop(profile);
	aggregator_free(aggregator);
}

static void test_past_every_bound_no_sample_is_dropped(void **state)
{
	const uint64_t samples = 2 * HISTOGRAM_STACK_LIMIT;
	struct aggregator *aggregator = start();
	uint64_t counted = 0;
	uint64_t weight = 0;
	uint64_t seed = 3;

	(void)state;
	map(aggregator, 1, "/nonexistent/program");
	for (uint64_t i = 0; i < samples; i++) {
		const uint64_t stack[] = { 0x1000 + random_below(&seed, HISTOGRAM_FUNCTION_LIMIT),
					   0x1001 + random_below(&seed, 100) };
		const struct record record = {
			.kind = RECORD_SAMPLE,
			.pid = 1,
			.tid = 1 + (pid_t)random_below(&seed, 2 * HISTOGRAM_THREAD_LIMIT),
			.sample = { stack[0], 3, .stack = { (const char *)stack, sizeof stack } },
		};

		assert_int_equal(aggregator_record(aggregator, &record), 0);
	}

	struct profile *profile = aggregator_profile(aggregator, 0);
	for (size_t i = 0; i < profile->counts.count; i++) {
		counted += profile->counts.items[i].samples;
		weight += profile->counts.items[i].weight;
	}
	assert_true(counted == samples && weight == 3 * samples && profile->shortened > 0);
	assert_int_equal(profile->functions.count, HISTOGRAM_FUNCTION_LIMIT / 2 + 1);
	assert_int_equal(profile->threads.count, HISTOGRAM_THREAD_LIMIT + 1);
	assert_true(profile->calls.count <= HISTOGRAM_STACK_LIMIT + HISTOGRAM_FUNCTION_LIMIT);
	assert_true(profile->counts.count <= HISTOGRAM_STACK_LIMIT + 2 * HISTOGRAM_FUNCTION_LIMIT);
	profile_drop(profile);
	aggregator_free(aggregator);
}

static void assert_warns_of_names(struct aggregator *aggregator, bool does)
{
	struct profile *profile = aggregator_profile(aggregator, 0);
	bool has_warned = false;

	for (size_t i = 0; i < profile->warnings.count; i++)
		has_warned |= strstr(profile->warnings.items[i]->chars, "too many") != NULL;
	assert_int_equal(has_warned, does);
	profile_drop(profile);
}

static void test_past_the_most_threads_names_stay_unknown(void **state)
{
	struct record named = { .kind = RECORD_NAME, .pid = 1, .name.text = span_of("named") };
	struct aggregator *aggregator = start();

	(void)state;
	/* Bucket by bucket, which spares the caches. */
	for (pid_t first = 1; first <= ADDRESS_SPACES_BUCKETS; first++)
		for (named.tid = first; named.tid <= ADDRESS_SPACES_THREAD_LIMIT;
		     named.tid += ADDRESS_SPACES_BUCKETS)
			assert_int_equal(aggregator_record(aggregator, &named), 0);
	assert_warns_of_names(aggregator, false);
	feed(aggregator, RECORD_NAME, ADDRESS_SPACES_THREAD_LIMIT + 1, named);
	assert_warns_of_names(aggregator, true);
	assert_seen_as(aggregator, 1, "named", "[unknown]");
	aggregator_free(aggregator);
}

static void test_past_the_most_mappings_names_stay_unknown(void **state)
{
	const pid_t processes = 1024;
	const struct record fork = { .fork = { 1, 1, false } };
	struct record mapped = { .mapping = { .length = 0x1000,
					      .path = span_of("/nonexistent/a") } };
	struct aggregator *aggregator = start();

	(void)state;
	for (int i = 0; i < ADDRESS_SPACES_AREA_LIMIT / processes; i++) {
		mapped.mapping.start += 0x1000;
		feed(aggregator, RECORD_MAPPING, 1, mapped);
	}
	for (pid_t pid = 2; pid <= processes; pid++)
		feed(aggregator, RECORD_FORK, pid, fork);
	assert_warns_of_names(aggregator, false);
	feed(aggregator, RECORD_FORK, processes + 1, fork);
	assert_warns_of_names(aggregator, true);
	assert_seen_as(aggregator, processes, ":1", "a+0x10");
	assert_seen_as(aggregator, processes + 1, ":1", "[unknown]");
	aggregator_free(aggregator);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_fork_inherits_and_an_exec_forgets),
		cmocka_unit_test(test_a_later_mapping_renames_an_address_that_was_seen),
		cmocka_unit_test(test_past_every_bound_no_sample_is_dropped),
		cmocka_unit_test(test_past_the_most_threads_names_stay_unknown),
		cmocka_unit_test(test_past_the_most_mappings_names_stay_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

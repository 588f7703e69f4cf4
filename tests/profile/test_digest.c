/* Made-up records to a profile. No mapped file exists, so functions are offsets. */

#include "profile/digest.h"
#include "profile/histogram.h"
#include "profile/spaces.h"
#include "support/random.h"
#include "support/test.h"

static struct digest *start(void)
{
	struct digest *digest = digest_new(&(struct symbols_options){ .root = "/nonexistent" });

	assert_non_null(digest);
	assert_int_equal(digest_add_event(digest, "cycles", true), 0);
	return digest;
}

static void feed(struct digest *digest, enum record_kind kind, pid_t pid, struct record record)
{
	record.kind = kind;
	record.pid = record.tid = pid;
	assert_int_equal(digest_record(digest, &record), 0);
}

static void map(struct digest *digest, pid_t pid, const char *path)
{
	feed(digest, RECORD_MAPPING, pid,
	     (struct record){
		     .mapping = { .start = 0x1000, .length = 1 << 24, .path = span_of(path) } });
}

static void sample(struct digest *digest, pid_t pid, const uint64_t *stack, size_t depth)
{
	feed(digest, RECORD_SAMPLE, pid,
	     (struct record){
		     .sample = { stack[0], 3, { (const char *)stack, depth * sizeof *stack } } });
}

/* Samples one address, and compares the thread and function that it was counted for. */
static void assert_seen_as(struct digest *digest, pid_t pid, const char *thread,
			   const char *function)
{
	assert_int_equal(digest_restart(digest), 0);
	sample(digest, pid, &(uint64_t){ 0x1010 }, 1);

	struct profile *profile = digest_profile(digest);
	assert_int_equal(profile->counts.count, 1);
	assert_int_equal(profile->calls.count, 2);
	assert_string_equal(profile->threads.items[0].name->chars, thread);
	assert_string_equal(profile->functions.items[0].name->chars, function);
	profile_drop(profile);
}

static void test_a_fork_inherits_and_an_exec_forgets(void **state)
{
	struct digest *digest = start();

	(void)state;
	assert_seen_as(digest, 5, ":5", "[unknown]");
	feed(digest, RECORD_NAME, 5, (struct record){ .name = { span_of("shell"), true } });
	map(digest, 5, "/nonexistent/shell");
	feed(digest, RECORD_FORK, 6, (struct record){ .fork = { 5, 5, false } });
	assert_seen_as(digest, 6, "shell", "shell+0x10");

	feed(digest, RECORD_NAME, 6, (struct record){ .name = { span_of("renamed"), false } });
	assert_seen_as(digest, 6, "renamed", "shell+0x10");
	feed(digest, RECORD_NAME, 6, (struct record){ .name = { span_of("tool"), true } });
	assert_seen_as(digest, 6, "tool", "[unknown]");
	map(digest, 6, "/nonexistent/tool");
	feed(digest, RECORD_EXIT, 6, (struct record){ 0 });
	assert_seen_as(digest, 6, "tool", "tool+0x10");
	assert_seen_as(digest, 5, "shell", "shell+0x10");

	feed(digest, RECORD_FORK, 6, (struct record){ .fork = { 5, 5, false } });
	assert_seen_as(digest, 6, "shell", "shell+0x10");
	digest_free(digest);
}

static void test_a_later_mapping_renames_an_address_that_was_seen(void **state)
{
	struct digest *digest = start();

	(void)state;
	map(digest, 5, "/nonexistent/old");
	sample(digest, 5, &(uint64_t){ 0x1010 }, 1);
	map(digest, 5, "/nonexistent/new");
	sample(digest, 5, &(uint64_t){ 0x1010 }, 1);

	struct profile *profile = digest_profile(digest);
	assert_int_equal(profile->functions.count, 2);
	assert_string_equal(profile->functions.items[1].name->chars, "new+0x10");
	profile_drop(profile);
	digest_free(digest);
}

static void test_past_every_bound_no_sample_is_dropped(void **state)
{
	const uint64_t samples = 2 * HISTOGRAM_STACK_LIMIT;
	struct digest *digest = start();
	uint64_t counted = 0;
	uint64_t weight = 0;
	uint64_t seed = 3;

	(void)state;
	map(digest, 1, "/nonexistent/program");
	for (uint64_t i = 0; i < samples; i++) {
		const uint64_t stack[] = { 0x1000 + random_below(&seed, HISTOGRAM_FUNCTION_LIMIT),
					   0x1001 + random_below(&seed, 100) };
		const struct record record = {
			.kind = RECORD_SAMPLE,
			.pid = 1,
			.tid = 1 + (pid_t)random_below(&seed, 2 * HISTOGRAM_THREAD_LIMIT),
			.sample = { stack[0], 3, { (const char *)stack, sizeof stack } },
		};

		assert_int_equal(digest_record(digest, &record), 0);
	}

	struct profile *profile = digest_profile(digest);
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
	digest_free(digest);
}

static void assert_warns_of_names(struct digest *digest, bool does)
{
	struct profile *profile = digest_profile(digest);
	bool has_warned = false;

	for (size_t i = 0; i < profile->warnings.count; i++)
		has_warned |= strstr(profile->warnings.items[i]->chars, "too many") != NULL;
	assert_int_equal(has_warned, does);
	profile_drop(profile);
}

static void test_past_the_most_threads_names_stay_unknown(void **state)
{
	struct record named = { .kind = RECORD_NAME, .pid = 1, .name.text = span_of("named") };
	struct digest *digest = start();

	(void)state;
	/* Bucket by bucket, which spares the caches. */
	for (pid_t first = 1; first <= SPACES_BUCKETS; first++)
		for (named.tid = first; named.tid <= SPACES_THREAD_LIMIT;
		     named.tid += SPACES_BUCKETS)
			assert_int_equal(digest_record(digest, &named), 0);
	assert_warns_of_names(digest, false);
	feed(digest, RECORD_NAME, SPACES_THREAD_LIMIT + 1, named);
	assert_warns_of_names(digest, true);
	assert_seen_as(digest, 1, "named", "[unknown]");
	digest_free(digest);
}

static void test_past_the_most_mappings_names_stay_unknown(void **state)
{
	const pid_t processes = 1024;
	const struct record fork = { .fork = { 1, 1, false } };
	struct record mapped = { .mapping = { .length = 0x1000,
					      .path = span_of("/nonexistent/a") } };
	struct digest *digest = start();

	(void)state;
	for (int i = 0; i < SPACES_AREA_LIMIT / processes; i++) {
		mapped.mapping.start += 0x1000;
		feed(digest, RECORD_MAPPING, 1, mapped);
	}
	for (pid_t pid = 2; pid <= processes; pid++)
		feed(digest, RECORD_FORK, pid, fork);
	assert_warns_of_names(digest, false);
	feed(digest, RECORD_FORK, processes + 1, fork);
	assert_warns_of_names(digest, true);
	assert_seen_as(digest, processes, ":1", "a+0x10");
	assert_seen_as(digest, processes + 1, ":1", "[unknown]");
	digest_free(digest);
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

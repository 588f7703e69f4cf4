/* Real events on this very process. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf/sampling/sampler_parts.h"
#include "proctop/base/clock.h"
#include "support/test.h"

#define SPIN_NS (150 * NS_PER_MS)

/* Linux 3.10, as far as sampling can tell. */
static int open_as_of_old(struct perf_system *system, const struct perf_event_attr *attr,
			  struct perf_call call)
{
	struct perf_event_attr with_bit = *attr;

	perf_attr_set_inherit_thread(&with_bit);
	if (attr->mmap2 || attr->comm_exec || call.flags ||
	    span_hash((struct span){ (const char *)attr, sizeof *attr }) ==
		    span_hash((struct span){ (const char *)&with_bit, sizeof with_bit }))
		return -EINVAL;
	return perf_system_real().open(system, attr, call);
}

static void *spin(void *unused)
{
	const int64_t until_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	return unused;
}

static struct perf_sampler *sample_self(struct perf_host *host)
{
	struct task_id self = { .pid = getpid() };
	const struct profile_demand demand = { .run = 1, .tasks = { &self, 1, 1 } };
	struct perf_sampler *sampler = perf_sampler_open(host, &demand, SIZE_MAX, false);

	assert_non_null(sampler);
	perf_sampler_follow(sampler, &demand);
	if (perf_sampler_state(sampler).refusal)
		skip();
	return sampler;
}

static void spin_in_a_new_thread_and_in_a_child(void)
{
	const pid_t child = fork();
	pthread_t thread;

	if (!child) {
		spin(NULL);
		_exit(0);
	}
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_int_equal(pthread_create(&thread, NULL, spin, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
}

/* Closes the sampler. One event gives about one sample for each millisecond. */
static void assert_one_spin_of_our_own(struct perf_sampler *sampler)
{
	struct record_queue queue = { 0 };
	const struct record *record;
	int64_t samples = 0;

	assert_int_equal(perf_sampler_drain(sampler, &queue), 0);
	while ((record = record_queue_pop(&queue, UINT64_MAX))) {
		if (record->kind != RECORD_SAMPLE)
			continue;
		assert_int_equal(record->pid, getpid());
		samples++;
	}
	assert_in_range(samples, SPIN_NS / NS_PER_MS / 2, SPIN_NS / NS_PER_MS * 3 / 2);
	record_queue_free(&queue);
	perf_sampler_close(sampler);
}

static void test_a_thread_with_two_events_counts_once(void **state)
{
	struct perf_host *host = perf_host_new();
	struct perf_sampler *sampler = sample_self(host);

	(void)state;
	assert_int_equal(
		sampler_attach(sampler, target_thread(getpid(), TARGET_ANY_CPU), sampler->reach),
		REFUSAL_NONE);
	spin_in_a_new_thread_and_in_a_child();
	assert_one_spin_of_our_own(sampler);
	perf_host_free(host);
}

static void test_an_old_kernel_samples_threads_and_no_children(void **state)
{
	struct perf_system system = perf_system_real();
	struct perf_host *host = perf_host_new_on(&system, "");

	(void)state;
	system.open = open_as_of_old;

	struct perf_sampler *sampler = sample_self(host);
	assert_int_equal(sampler->reach, REACH_DESCENDANTS);
	spin_in_a_new_thread_and_in_a_child();
	assert_one_spin_of_our_own(sampler);
	perf_host_free(host);
}

/* As on a machine whose CPUs together give 4.5 times the limit. */
static void test_past_the_limit_a_sample_weighs_for_several(void **state)
{
	struct perf_host *host = perf_host_new();
	struct perf_sampler *sampler = sample_self(host);
	struct record_queue queue = { 0 };
	const struct record *record;
	uint64_t kept = 0;

	(void)state;
	perf_sampler_limit(sampler, 1000);
	sampler->thinning = (struct thinning){ sampler->thinning.most_per_s, .seen = 4500000,
					       .since_ns = clock_now_ns() - 1000 * NS_PER_S };
	perf_sampler_collect(sampler);
	assert_int_equal(sampler->thinning.keeps_one_in, 5);
	assert_int_equal(perf_sampler_drain(sampler, &queue), 0);
	record_queue_free(&queue);

	perf_sampler_limit(sampler, 0);
	spin(NULL);
	assert_int_equal(perf_sampler_drain(sampler, &queue), 0);
	while ((record = record_queue_pop(&queue, UINT64_MAX))) {
		kept += record->kind == RECORD_SAMPLE;
		if (record->kind == RECORD_SAMPLE &&
		    sampler->event.codes->type == PERF_TYPE_SOFTWARE)
			assert_in_range(record->sample.period, 5 * NS_PER_MS, 6 * NS_PER_MS);
	}
	assert_in_range(kept, SPIN_NS / NS_PER_MS / 10, sampler->thinning.seen / 5 + 1);
	record_queue_free(&queue);
	perf_sampler_close(sampler);
	perf_host_free(host);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_thread_with_two_events_counts_once),
		cmocka_unit_test(test_past_the_limit_a_sample_weighs_for_several),
		cmocka_unit_test(test_an_old_kernel_samples_threads_and_no_children),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The rule about file systems that fill, on a made-up node. */
#include "fake_host.h"
#include "support/test.h"

#define WRITING 9000 /* writes a second: enough bytes for this rule, too few calls for small_io */

/* /scratch has 1000G and a million inodes, and is device 7. */
static struct entity *add_scratch(struct fake_host *fake, double available, double growth)
{
	entity_list_drop(fake->filesystems);
	fake->filesystems = entity_list_new();
	assert_non_null(fake->filesystems);

	struct entity *scratch =
		entity_list_add(fake->filesystems, ENTITY_FILESYSTEM, 0, span_of("/scratch"));
	assert_non_null(scratch);
	entity_set(scratch, FILESYSTEM_DEVICE, 7);
	entity_set(scratch, FILESYSTEM_SIZE, (uint64_t)(1000 * GB));
	entity_set(scratch, FILESYSTEM_USED, (uint64_t)(1000 * GB - available));
	entity_set(scratch, FILESYSTEM_AVAILABLE, (uint64_t)available);
	entity_set(scratch, FILESYSTEM_GROWTH, (uint64_t)(int64_t)growth);
	entity_set(scratch, FILESYSTEM_INODES, 1000000);
	entity_set(scratch, FILESYSTEM_INODES_FREE, 900000);
	return scratch;
}

static struct fake_proc *add_writer(struct fake_host *fake, pid_t pid, const char *devices)
{
	return fake_host_add(fake, (struct fake_proc){ .pid = pid,
						       .cpu = 5,
						       .writes_per_s = WRITING,
						       .writes_to = devices });
}

static const char *findings_with(struct fake_host *fake, double available, double growth)
{
	add_scratch(fake, 500 * GB, 0);
	fake_host_run(fake, 20);
	add_scratch(fake, available, growth);
	fake_host_run(fake, 6);
	return fake_host_findings(fake);
}

static void it_takes_little_room_or_little_time(void **state)
{
	struct fake_host *fake = *state;

	add_writer(fake, 1, "3,7");
	assert_string_equal(findings_with(fake, 10 * GB, 0), "");
	assert_string_equal(findings_with(fake, 10 * GB, -100 * MB), "");
	assert_string_equal(findings_with(fake, 100 * GB, 100 * MB), "");
	assert_string_equal(findings_with(fake, 500 * GB, 2 * GB), ""); /* a copy to a fast disk */
	assert_string_equal(findings_with(fake, GB, 0),
			    "p (1): writes to /scratch, which has 1.0G of 1.0T left");
	assert_string_equal(findings_with(fake, 30 * GB, 0.25 * GB),
			    "p (1): writes to /scratch, which has 30G of 1.0T left and is full in "
			    "2m00s at this pace");
	assert_int_equal(fake_host_number(fake, NUMBER_TIME_TO_LIMIT), 120);
	findings_with(fake, 500 * GB, 10 * GB);
	assert_int_equal(fake_host_number(fake, NUMBER_TIME_TO_LIMIT), 50);
}

static void inodes_run_out_too(void **state)
{
	struct fake_host *fake = *state;

	add_writer(fake, 1, "7");
	entity_set(add_scratch(fake, 500 * GB, 0), FILESYSTEM_INODES_FREE, 12);
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake),
			    "p (1): writes to /scratch, which has 12 of 1.0M inodes left");
	assert_advice_has(fake, "remove files");
}

static void only_its_writers_are_told_and_a_job_once(void **state)
{
	struct fake_host *fake = *state;

	add_writer(fake, 1, "77");
	add_writer(fake, 2, "7")->writes_per_s = 10;
	assert_string_equal(findings_with(fake, 0, 0), "");
	assert_false(demand_find(&fake->demand, 2, 0)->proc_files & PROC_FILE(FROM_WRITES_TO));

	fake_host_add_allocation(fake, ENTITY_JOB, "42");
	add_writer(fake, 3, "7")->job = "42";
	add_writer(fake, 4, "7")->job = "42";
	assert_string_equal(findings_with(fake, 0, 0),
			    "job 42: writes to /scratch, which has 0 of 1.0T left");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(it_takes_little_room_or_little_time),
		ON_FAKE_HOST(inodes_run_out_too),
		ON_FAKE_HOST(only_its_writers_are_told_and_a_job_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

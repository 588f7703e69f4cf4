/* One sign has several causes, and each has its advice: the rules about memory. */
#include "fake_host.h"
#include "support/test.h"

static pid_t blamed(const struct fake_host *fake)
{
	return fake->query.findings.items[0].task.pid;
}

static void memory_high_throttles_and_cache_does_not_count(void **state)
{
	struct fake_host *fake = *state;
	struct entity *slice = fake_host_add_allocation(fake, ENTITY_CGROUP, "/a");

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = MB, .limited_by = "/a//" });
	set_memory(slice, ALLOC_MEM_HIGH, 4 * GB, 4.1 * GB);
	set(slice, ALLOC_MEM_CACHE, 3 * GB);
	fake_host_run(fake, 15);
	assert_int_equal(fake->changes, 0);
	set(slice, ALLOC_MEM_CACHE, 0);
	fake_host_run(fake, 5);
	assert_string_equal(
		fake_host_findings(fake),
		"cgroup /a: uses 4.1G, 102% of its 4.0G memory.high, not counting cache");
	assert_advice_has(fake, "throttles it there: raise that");
	set(slice, ALLOC_MEM_LIMIT, 4.2 * GB);
	fake_host_run(fake, 1);
	assert_advice_has(fake, "raise both");
}

static void a_job_is_not_told_to_raise_an_outer_limit(void **state)
{
	struct fake_host *fake = *state;

	set_memory(fake_host_add_allocation(fake, ENTITY_CGROUP, "/a"), ALLOC_MEM_LIMIT, 4 * GB,
		   3.9 * GB);
	set_memory(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_MEM_LIMIT, 4 * GB,
		   3.8 * GB);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42", .limited_by = "/a//" });
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_advice(fake), "raise the limit, or use less");
	assert_int_equal(fake_host_number(fake, NUMBER_MEM_USE), 97);
}

static void tmpfs_is_named_where_it_fills_a_job(void **state)
{
	struct fake_host *fake = *state;
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = 200 * MB, .job = "42" });
	set_memory(job, ALLOC_MEM_LIMIT, 4 * GB, 3.8 * GB);
	set(job, ALLOC_MEM_SHMEM, 3.5 * GB);
	fake_host_run(fake, 5);
	assert_string_equal(
		fake_host_findings(fake),
		"job 42: uses 3.8G, 95% of its 4.0G limit, with 3.5G in tmpfs or shared memory");
	assert_advice_has(fake, "/dev/shm");
	assert_int_equal(fake_host_number(fake, NUMBER_SHMEM), 3.5 * GB);
	set(job, ALLOC_MEM_SHMEM, 10 * MB);
	fake_host_run(fake, 1);
	assert_advice_has(fake, "ask for more memory");
	assert_false(finding_has(fake->query.findings.items, NUMBER_SHMEM));
}

static void address_space_is_not_memory(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake,
		      (struct fake_proc){
			      .pid = 1, .rss = 100 * MB, .reserved = 900 * MB, .vsize_limit = GB });
	fake_host_run(fake, 5);
	assert_advice_has(fake, "address space");
}

static void huge_pages_are_named_with_the_process_that_has_them(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = 10 * MB, .hugetlb = 58 * GB });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .rss = GB, .reserved = 100 * GB });
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .rss = MB });
	fake->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	fake->system[SYSTEM_HUGETLB_TOTAL] = 58 * GB;
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake),
			    "node: only 2.0G of 64G of memory is still available, with 58G in huge "
			    "pages, the most by p (1)");
	assert_int_equal(blamed(fake), 1);

	const struct want *of_small = demand_find(&fake->demand, 3, 0);
	assert_false(of_small && of_small->proc_files & PROC_FILE(FROM_STATUS));

	fake->system[SYSTEM_HUGETLB_FREE] = 50 * GB;
	fake_host_run(fake, 1);
	assert_advice_has(fake, "vm.nr_hugepages");
	assert_int_equal(fake_host_number(fake, NUMBER_HUGETLB_FREE), 50 * GB);
	assert_int_equal(blamed(fake), 0);
}

static void no_process_is_blamed_for_memory_that_none_holds(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = GB });

	fake->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	fake_host_run(fake, 5);
	assert_advice_has(fake, "drivers");
	assert_int_equal(blamed(fake), 0);
	fake->system[SYSTEM_MEM_SHMEM] = 50 * GB;
	fake_host_run(fake, 1);
	assert_advice_has(fake, "tmpfs");
	assert_int_equal(blamed(fake), 0);
	fake->system[SYSTEM_MEM_SHMEM] = GB;
	fake->system[SYSTEM_MEM_KERNEL] = 50 * GB;
	fake_host_run(fake, 1);
	assert_advice_has(fake, "slabtop");
	fake->system[SYSTEM_MEM_KERNEL] = GB;
	fake_proc->rss = 55 * GB;
	fake_host_run(fake, 1);
	assert_advice_has(fake, "largest processes");
	assert_int_equal(blamed(fake), 1);
}

static void strict_overcommit_is_a_limit(void **state)
{
	struct fake_host *fake = *state;

	fake->system[SYSTEM_COMMITTED] = 31 * GB;
	fake->system[SYSTEM_COMMIT_LIMIT] = 32 * GB;
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake),
			    "node: programs have reserved 31G of its 32G commit limit");
}

static void a_limit_is_to_be_raised_only_if_it_caused_the_kill(void **state)
{
	struct fake_host *fake = *state;
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42" });
	set(job, ALLOC_OOM_KILLS, 1);
	fake_host_run(fake, 2);
	assert_advice_has(fake, "no limit of its own was hit");
	set(job, ALLOC_MEM_LIMIT, GB);
	fake_host_run(fake, 1);
	assert_advice_has(fake, "unless dmesg says that the node ran out");
	set(job, ALLOC_OOM_EVENTS, 0);
	fake_host_run(fake, 1);
	assert_advice_has(fake, "no limit of its own was hit");
	set(job, ALLOC_OOM_EVENTS, 1);
	fake_host_run(fake, 1);
	assert_advice_has(fake, "ask for more memory");
	assert_int_equal(fake_host_number(fake, NUMBER_MEM_LIMIT), GB);
	assert_int_equal(fake_host_number(fake, NUMBER_OOM_KILLS), 1);
}

static void swap(struct fake_host *fake, double out_per_s)
{
	for (int second = 0; second < 20; second++) {
		fake->system[SYSTEM_SWAPPED_IN] += 4 * MB;
		fake->system[SYSTEM_SWAPPED_OUT] += out_per_s;
		fake_host_run(fake, 1);
	}
}

static void a_process_swaps_for_several_causes(void **state)
{
	struct fake_host *fake = *state;
	struct entity *cgroup = fake_host_add_allocation(fake, ENTITY_CGROUP, "/a");

	fake_host_add(fake, (struct fake_proc){ .pid = 1,
						.cpu = 1,
						.swap = GB,
						.faults_per_s = 500,
						.limited_by = "/a//" });
	swap(fake, 0);
	assert_advice_has(fake, "available again");
	swap(fake, MB);
	assert_advice_has(fake, "vm.swappiness");
	fake->system[SYSTEM_MEM_AVAILABLE] = 5 * GB;
	swap(fake, MB);
	assert_advice_has(fake, "the node is short");
	set_memory(cgroup, ALLOC_MEM_LIMIT, GB, GB);
	set(cgroup, ALLOC_MEM_CACHE, GB / 4);
	swap(fake, MB);
	assert_string_equal(fake_host_findings(fake),
			    "p (1): has 1.0G in swap and waits for 500 pages a second, at the 1.0G "
			    "limit of cgroup /a");
	assert_advice_has(fake, "raise that limit");
}

static void a_node_that_swaps_is_told_to_end_processes_only_if_it_is_short(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = 50 * GB });
	swap(fake, MB);
	assert_advice_has(fake, "has memory available");
	fake->system[SYSTEM_MEM_AVAILABLE] = 5 * GB;
	swap(fake, MB);
	assert_advice_has(fake, "largest processes");
	assert_int_equal(fake_host_number(fake, NUMBER_SWAP_OUT), MB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(memory_high_throttles_and_cache_does_not_count),
		ON_FAKE_HOST(a_job_is_not_told_to_raise_an_outer_limit),
		ON_FAKE_HOST(tmpfs_is_named_where_it_fills_a_job),
		ON_FAKE_HOST(address_space_is_not_memory),
		ON_FAKE_HOST(huge_pages_are_named_with_the_process_that_has_them),
		ON_FAKE_HOST(no_process_is_blamed_for_memory_that_none_holds),
		ON_FAKE_HOST(strict_overcommit_is_a_limit),
		ON_FAKE_HOST(a_limit_is_to_be_raised_only_if_it_caused_the_kill),
		ON_FAKE_HOST(a_process_swaps_for_several_causes),
		ON_FAKE_HOST(a_node_that_swaps_is_told_to_end_processes_only_if_it_is_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

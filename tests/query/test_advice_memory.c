/* One sign has several causes, and each has its advice: the rules about memory. */
#include "stage.h"
#include "support/test.h"

static pid_t blamed(const struct stage *stage)
{
	return stage->query.findings.items[0].task.pid;
}

static void memory_high_throttles_and_cache_does_not_count(void **state)
{
	struct stage *stage = *state;
	struct item *slice = stage_add_holder(stage, ITEM_CGROUP, "/a");

	stage_add(stage, (struct player){ .pid = 1, .rss = MB, .limited_by = "/a//" });
	set_memory(slice, ALLOC_MEM_HIGH, 4 * GB, 4.1 * GB);
	set(slice, ALLOC_MEM_CACHE, 3 * GB);
	stage_run(stage, 15);
	assert_int_equal(stage->changes, 0);
	set(slice, ALLOC_MEM_CACHE, 0);
	stage_run(stage, 5);
	assert_string_equal(
		stage_findings(stage),
		"cgroup /a: uses 4.1G, 102% of its 4.0G memory.high, not counting cache");
	assert_advice_has(stage, "throttles it there: raise that");
	set(slice, ALLOC_MEM_LIMIT, 4.2 * GB);
	stage_run(stage, 1);
	assert_advice_has(stage, "raise both");
}

static void a_job_is_not_told_to_raise_an_outer_limit(void **state)
{
	struct stage *stage = *state;

	set_memory(stage_add_holder(stage, ITEM_CGROUP, "/a"), ALLOC_MEM_LIMIT, 4 * GB, 3.9 * GB);
	set_memory(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_MEM_LIMIT, 4 * GB, 3.8 * GB);
	stage_add(stage, (struct player){ .pid = 1, .job = "42", .limited_by = "/a//" });
	stage_run(stage, 5);
	assert_string_equal(stage_advice(stage), "raise the limit, or use less");
	assert_int_equal(stage_number(stage, NUMBER_MEM_USE), 97);
}

static void tmpfs_is_named_where_it_fills_a_job(void **state)
{
	struct stage *stage = *state;
	struct item *job = stage_add_holder(stage, ITEM_JOB, "42");

	stage_add(stage, (struct player){ .pid = 1, .rss = 200 * MB, .job = "42" });
	set_memory(job, ALLOC_MEM_LIMIT, 4 * GB, 3.8 * GB);
	set(job, ALLOC_MEM_SHMEM, 3.5 * GB);
	stage_run(stage, 5);
	assert_string_equal(
		stage_findings(stage),
		"job 42: uses 3.8G, 95% of its 4.0G limit, with 3.5G in tmpfs or shared memory");
	assert_advice_has(stage, "/dev/shm");
	assert_int_equal(stage_number(stage, NUMBER_SHMEM), 3.5 * GB);
	set(job, ALLOC_MEM_SHMEM, 10 * MB);
	stage_run(stage, 1);
	assert_advice_has(stage, "ask for more memory");
	assert_false(finding_has(stage->query.findings.items, NUMBER_SHMEM));
}

static void address_space_is_not_memory(void **state)
{
	struct stage *stage = *state;

	stage_add(stage,
		  (struct player){
			  .pid = 1, .rss = 100 * MB, .reserved = 900 * MB, .vsize_limit = GB });
	stage_run(stage, 5);
	assert_advice_has(stage, "address space");
}

static void huge_pages_are_named_with_the_process_that_has_them(void **state)
{
	struct stage *stage = *state;

	stage_add(stage, (struct player){ .pid = 1, .rss = 10 * MB, .hugetlb = 58 * GB });
	stage_add(stage, (struct player){ .pid = 2, .rss = GB, .reserved = 100 * GB });
	stage_add(stage, (struct player){ .pid = 3, .rss = MB });
	stage->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	stage->system[SYSTEM_HUGETLB_TOTAL] = 58 * GB;
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage),
			    "node: only 2.0G of 64G of memory is still available, with 58G in huge "
			    "pages, the most by p (1)");
	assert_int_equal(blamed(stage), 1);
	assert_null(demand_find(&stage->demand, 3, 0));

	stage->system[SYSTEM_HUGETLB_FREE] = 50 * GB;
	stage_run(stage, 1);
	assert_advice_has(stage, "vm.nr_hugepages");
	assert_int_equal(stage_number(stage, NUMBER_HUGETLB_FREE), 50 * GB);
	assert_int_equal(blamed(stage), 0);
}

static void no_process_is_blamed_for_memory_that_none_holds(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .rss = GB });

	stage->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	stage_run(stage, 5);
	assert_advice_has(stage, "drivers");
	assert_int_equal(blamed(stage), 0);
	stage->system[SYSTEM_MEM_SHMEM] = 50 * GB;
	stage_run(stage, 1);
	assert_advice_has(stage, "tmpfs");
	assert_int_equal(blamed(stage), 0);
	stage->system[SYSTEM_MEM_SHMEM] = GB;
	stage->system[SYSTEM_MEM_KERNEL] = 50 * GB;
	stage_run(stage, 1);
	assert_advice_has(stage, "slabtop");
	stage->system[SYSTEM_MEM_KERNEL] = GB;
	player->rss = 55 * GB;
	stage_run(stage, 1);
	assert_advice_has(stage, "largest processes");
	assert_int_equal(blamed(stage), 1);
}

static void strict_overcommit_is_a_limit(void **state)
{
	struct stage *stage = *state;

	stage->system[SYSTEM_COMMITTED] = 31 * GB;
	stage->system[SYSTEM_COMMIT_LIMIT] = 32 * GB;
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage),
			    "node: programs have reserved 31G of its 32G commit limit");
}

static void a_limit_is_to_be_raised_only_if_it_caused_the_kill(void **state)
{
	struct stage *stage = *state;
	struct item *job = stage_add_holder(stage, ITEM_JOB, "42");

	stage_add(stage, (struct player){ .pid = 1, .job = "42" });
	set(job, ALLOC_OOM_KILLS, 1);
	stage_run(stage, 2);
	assert_advice_has(stage, "no limit of its own was hit");
	set(job, ALLOC_MEM_LIMIT, GB);
	stage_run(stage, 1);
	assert_advice_has(stage, "unless dmesg says that the node ran out");
	set(job, ALLOC_OOM_EVENTS, 0);
	stage_run(stage, 1);
	assert_advice_has(stage, "no limit of its own was hit");
	set(job, ALLOC_OOM_EVENTS, 1);
	stage_run(stage, 1);
	assert_advice_has(stage, "ask for more memory");
	assert_int_equal(stage_number(stage, NUMBER_MEM_LIMIT), GB);
	assert_int_equal(stage_number(stage, NUMBER_OOM_KILLS), 1);
}

static void swap(struct stage *stage, double out_per_s)
{
	for (int second = 0; second < 20; second++) {
		stage->system[SYSTEM_SWAPPED_IN] += 4 * MB;
		stage->system[SYSTEM_SWAPPED_OUT] += out_per_s;
		stage_run(stage, 1);
	}
}

static void a_process_swaps_for_several_causes(void **state)
{
	struct stage *stage = *state;
	struct item *cgroup = stage_add_holder(stage, ITEM_CGROUP, "/a");

	stage_add(stage, (struct player){ .pid = 1,
					  .cpu = 1,
					  .swap = GB,
					  .faults_per_s = 500,
					  .limited_by = "/a//" });
	swap(stage, 0);
	assert_advice_has(stage, "available again");
	swap(stage, MB);
	assert_advice_has(stage, "vm.swappiness");
	stage->system[SYSTEM_MEM_AVAILABLE] = 5 * GB;
	swap(stage, MB);
	assert_advice_has(stage, "the node is short");
	set_memory(cgroup, ALLOC_MEM_LIMIT, GB, GB);
	set(cgroup, ALLOC_MEM_CACHE, GB / 4);
	swap(stage, MB);
	assert_string_equal(stage_findings(stage),
			    "p (1): has 1.0G in swap and waits for 500 pages a second, at the 1.0G "
			    "limit of cgroup /a");
	assert_advice_has(stage, "raise that limit");
}

static void a_node_that_swaps_is_told_to_end_processes_only_if_it_is_short(void **state)
{
	struct stage *stage = *state;

	stage_add(stage, (struct player){ .pid = 1, .rss = 50 * GB });
	swap(stage, MB);
	assert_advice_has(stage, "has memory available");
	stage->system[SYSTEM_MEM_AVAILABLE] = 5 * GB;
	swap(stage, MB);
	assert_advice_has(stage, "largest processes");
	assert_int_equal(stage_number(stage, NUMBER_SWAP_OUT), MB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_STAGE(memory_high_throttles_and_cache_does_not_count),
		ON_STAGE(a_job_is_not_told_to_raise_an_outer_limit),
		ON_STAGE(tmpfs_is_named_where_it_fills_a_job),
		ON_STAGE(address_space_is_not_memory),
		ON_STAGE(huge_pages_are_named_with_the_process_that_has_them),
		ON_STAGE(no_process_is_blamed_for_memory_that_none_holds),
		ON_STAGE(strict_overcommit_is_a_limit),
		ON_STAGE(a_limit_is_to_be_raised_only_if_it_caused_the_kill),
		ON_STAGE(a_process_swaps_for_several_causes),
		ON_STAGE(a_node_that_swaps_is_told_to_end_processes_only_if_it_is_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "proctop/procfs/cgroup_files.h"
#include "proctop/procfs/host_files.h"
#include "support/test.h"

#define NODE "MemTotal: 1000 kB\nMemFree: 10 kB\nMemAvailable: 50 kB\nCached: 20 kB\n"

static void what_a_cgroup_can_reclaim(void **state)
{
	static const struct {
		const char *stat;
		uint64_t bytes;
	} cases[] = {
		/* Dentries and inodes, but no other kernel memory. */
		{ "anon 1\nfile 30\nkernel 900\nsock 7\nzswap 9\nswapcached 5\ninactive_file 10\n"
		  "active_file 20\nslab_reclaimable 400\nslab_unreclaimable 300\nhugetlb 64\n",
		  430 },
		/* tmpfs, and locked files. */
		{ "file 900\nshmem 500\ninactive_file 10\nactive_file 20\nunevictable 370\n", 30 },
		/* Dirty pages can go once they are written. */
		{ "file 90\nfile_dirty 50\nfile_writeback 9\ninactive_file 90\nactive_file 0\n",
		  90 },
		/* MADV_FREE moves anonymous pages to the file list. */
		{ "anon 800\nfile 10\ninactive_file 700\nactive_file 10\n", 710 },
		/* Linux 3.10 has no shmem line. The plain keys leave out the cgroups below. */
		{ "cache 1\ninactive_file 1\nactive_file 0\ntotal_cache 900\ntotal_inactive_anon "
		  "895\n"
		  "total_inactive_file 2\ntotal_active_file 3\n",
		  5 },
		/* Without the lists. */
		{ "file 100\nshmem 30\nunevictable 20\n", 50 },
		{ "cache 5\ntotal_cache 100\ntotal_shmem 300\n", 0 },
	};
	uint64_t bytes;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(memory_stat_reclaimable(span_of(cases[i].stat), &bytes));
		assert_int_equal(bytes, cases[i].bytes);
	}
	assert_false(memory_stat_reclaimable(span_of("anon 5\n"), &bytes));
}

static struct meminfo parse_meminfo(const char *text, struct value *system)
{
	const struct metric_sink sink = { system, SYSTEM_ALWAYS_READ_COUNT, 4096 };

	metrics_clear(&sink);
	return meminfo_parse(span_of(text), &sink);
}

static double available_kib(const char *meminfo, const char *arcstats)
{
	struct value system[SYSTEM_FIELD_COUNT] = { { 0 } };

	parse_meminfo(meminfo, system);
	arcstats_parse(span_of(arcstats), system);
	return system[SYSTEM_MEM_AVAILABLE].number / 1024;
}

static void the_arc_is_available_down_to_its_minimum(void **state)
{
	(void)state;
	assert_true(available_kib(NODE, "l2_size 4 1\nc_min 4 102400\nsize 4 819200\n") == 750);
	assert_true(available_kib(NODE, "c_min 4 102400\nsize 4 1024\n") == 50);
	assert_true(available_kib(NODE, "c_min 4 0\nsize 4 1024000\n") == 1000);
	/* The host's, seen from a small container. */
	assert_true(available_kib(NODE, "c_min 4 0\nsize 4 9999999\n") == 50);
}

static void without_lru_lists_the_cache_less_tmpfs_is_available(void **state)
{
	(void)state;
	assert_true(
		available_kib("MemTotal: 1000 kB\nMemFree: 1 kB\nBuffers: 2 kB\nCached: 900 kB\n"
			      "Shmem: 600 kB\n",
			      "") == 303);
}

static void reserved_huge_pages_are_not_free(void **state)
{
	struct value system[SYSTEM_FIELD_COUNT] = { { 0 } };
	const struct meminfo rest =
		parse_meminfo(NODE "HugePages_Total: 10\nHugePages_Free: 4\nHugePages_Rsvd: 3\n"
				   "Hugepagesize: 64 kB\nHugetlb: 640 kB\n",
			      system);

	(void)state;
	assert_false(rest.may_have_other_pools);
	assert_true(system[SYSTEM_HUGETLB_TOTAL].number == 640 * 1024);
	assert_true(system[SYSTEM_HUGETLB_FREE].number == 64 * 1024);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_cgroup_can_reclaim),
		cmocka_unit_test(the_arc_is_available_down_to_its_minimum),
		cmocka_unit_test(without_lru_lists_the_cache_less_tmpfs_is_available),
		cmocka_unit_test(reserved_huge_pages_are_not_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "proctop/base/buffer.h"
#include "proctop/procfs/host_files.h"
#include "proctop/procfs/remote_files.h"
#include "support/test.h"

static struct entity_list *parsed(int (*parse)(struct span, struct entity_list *), const char *text,
				  size_t count)
{
	struct entity_list *list = entity_list_new();

	assert_non_null(list);
	assert_int_equal(parse(span_of(text), list), 0);
	assert_int_equal(list->all.count, count);
	return list;
}

static void check_device(const struct entity *entity, const char *name, uint64_t read,
			 uint64_t write, uint64_t read_ops, uint64_t write_ops)
{
	assert_string_equal(text_chars(entity->name), name);
	assert_int_equal(entity->fields[DEVICE_READ], read);
	assert_int_equal(entity->fields[DEVICE_WRITE], write);
	assert_int_equal(entity->fields[DEVICE_READ_OPS], read_ops);
	assert_int_equal(entity->fields[DEVICE_WRITE_OPS], write_ops);
}

static struct value node[SYSTEM_FIELD_COUNT];

static const struct metric_sink *cleared(size_t count)
{
	static struct metric_sink sink;

	sink = (struct metric_sink){ node, count, 4096 };
	metrics_clear(&sink);
	return &sink;
}

static void parse_keyed(enum host_file file, const char *text)
{
	keyed_metrics_parse(span_of(text), file, cleared(SYSTEM_FIELD_COUNT));
}

static void available_memory_is_estimated_on_old_kernels(void **state)
{
	(void)state;
	meminfo_parse(span_of("MemTotal: 100 kB\nMemFree: 1 kB\nActive: 50 kB\nActive(file): 2 kB\n"
			      "Inactive(file): 4 kB\nSReclaimable: 8 kB\n"),
		      cleared(SYSTEM_FIELD_COUNT));
	assert_true(node[SYSTEM_MEM_AVAILABLE].number == 15 * 1024);
	assert_int_equal(node[SYSTEM_SWAP_TOTAL].status, STATUS_UNSUPPORTED);
	assert_int_equal(node[SYSTEM_MEM_CACHE].status, STATUS_UNSUPPORTED);
}

static void vmstat_counts_pages_and_may_lack_oom_kills(void **state)
{
	(void)state;
	parse_keyed(HOST_VMSTAT, "pswpin 2\npswpout 3\nzswpin 9\npgpgin 5\n");
	assert_true(node[SYSTEM_SWAPPED_IN].number == 8192);
	assert_true(node[SYSTEM_SWAPPED_OUT].number == 12288);
	assert_true(node[SYSTEM_PAGED_IN].number == 5 * 1024);
	assert_int_equal(node[SYSTEM_OOM_KILLS].status, STATUS_UNSUPPORTED);
	parse_keyed(HOST_VMSTAT, "oom_kill 7\n");
	assert_true(node[SYSTEM_OOM_KILLS].number == 7);
}

static void reclaim_counts_each_page_once_with_or_without_zones(void **state)
{
	static const char *const kernels[] = {
		"pgscan_kswapd_dma 1\npgscan_kswapd_dma32 2\npgscan_kswapd_normal 4\n"
		"pgscan_direct_normal 8\npgscan_direct_movable 16\npgscan_direct_throttle "
		"99\nallocstall 3\n",
		"allocstall_normal 1\nallocstall_device 2\npgscan_kswapd 7\npgscan_direct 24\n"
		"pgscan_khugepaged 0\npgscan_direct_throttle 99\npgscan_anon 30\npgscan_file 1\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		parse_keyed(HOST_VMSTAT, kernels[i]);
		assert_true(node[SYSTEM_PAGES_SCANNED].number == 31);
		assert_true(node[SYSTEM_PAGES_SCANNED_KSWAPD].number == 7);
		assert_true(node[SYSTEM_PAGES_SCANNED_DIRECT].number == 24);
		assert_true(node[SYSTEM_RECLAIM_STALLS].number == 3);
	}
}

static void snmp_is_matched_by_protocol_and_name_and_ipv6_is_added(void **state)
{
	const struct metric_sink *sink = cleared(SYSTEM_FIELD_COUNT);

	(void)state;
	keyed_metrics_parse(
		span_of("Icmp: InErrors InCsumErrors\nIcmp: 50 60\n"
			"Tcp: MaxConn CurrEstab InSegs OutSegs\nTcp: -1 2 5000000000\n"
			"Udp: InErrors InDatagrams\nUdp: 3 4\nUdpLite: InDatagrams\nUdpLite: 70\n"),
		HOST_SNMP, sink);
	keyed_metrics_parse(
		span_of("Udp6InDatagrams \t10\nUdp6NoPorts \t1\nUdpLite6InDatagrams \t80\n"),
		HOST_SNMP, sink);
	assert_true(node[SYSTEM_TCP_ESTABLISHED].number == 2);
	assert_true(node[SYSTEM_TCP_IN].number == 5e9);
	assert_true(node[SYSTEM_UDP_IN].number == 14 && node[SYSTEM_UDP_ERRORS].number == 3);
	assert_int_equal(node[SYSTEM_TCP_OUT].status, STATUS_UNSUPPORTED);
	assert_int_equal(node[SYSTEM_TCP_CHECKSUM_ERRORS].status, STATUS_UNSUPPORTED);
	assert_int_equal(node[SYSTEM_UDP_NO_PORT].status, STATUS_UNSUPPORTED);
}

static void stat_gives_its_counters_after_any_number_of_cpus(void **state)
{
	struct buffer text = { 0 };

	(void)state;
	for (int cpu = 0; cpu < 4096; cpu++)
		buffer_printf(&text, "cpu%d 1 2 3 4\n", cpu);
	buffer_add(&text, "intr 30 10 20\nctxt 5\nprocesses 6\n");
	parse_keyed(HOST_STAT, buffer_string(&text));
	assert_true(node[SYSTEM_INTERRUPTS].number == 30 && node[SYSTEM_FORKS].number == 6);
	buffer_free(&text);
}

static void metrics_that_are_not_wanted_stay_pending(void **state)
{
	(void)state;
	keyed_metrics_parse(span_of("pgfault 1\noom_kill 7\n"), HOST_VMSTAT,
			    cleared(SYSTEM_ALWAYS_READ_COUNT));
	assert_true(node[SYSTEM_OOM_KILLS].number == 7);
	assert_int_equal(node[SYSTEM_PAGE_FAULTS].status, STATUS_PENDING);
}

static void load_uptime_and_pressure(void **state)
{
	const struct metric_sink *sink = cleared(SYSTEM_ALWAYS_READ_COUNT);

	(void)state;
	word_metrics_parse(span_of("0.50 1.25 300.00 2/800 99\n"), HOST_LOADAVG, sink);
	word_metrics_parse(span_of("12.75 99.00\n"), HOST_UPTIME, sink);
	word_metrics_parse(span_of("some avg10=2.50 avg60=9.00\nfull avg10=1.00\n"),
			   HOST_PRESSURE_IO, sink);
	assert_true(node[SYSTEM_LOAD_1].number == 0.5 && node[SYSTEM_LOAD_15].number == 300);
	assert_true(node[SYSTEM_UPTIME].number == 12.75);
	assert_true(node[SYSTEM_PRESSURE_IO].number == 2.5);
}

static void cpus_keep_their_numbers_and_only_the_times_they_have(void **state)
{
	struct entity_list *list =
		parsed(cpu_times_parse,
		       "cpu  9 9 9 9\ncpu0 1 2 3 4 5 6 7 8 9 10\ncpu7 1 2 3 4\nctxt 5\n", 2);

	(void)state;
	assert_int_equal(list->all.items[0].fields[CPU_STEAL], 8);
	assert_false(entity_has(&list->all.items[0], CPU_NUMA_NODE));
	assert_int_equal(list->all.items[1].number, 7);
	assert_false(entity_has(&list->all.items[1], CPU_IOWAIT));
	entity_list_drop(list);
}

static void disks_come_without_their_partitions(void **state)
{
	struct entity_list *list = parsed(diskstats_parse,
					  "8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n"
					  "8 1 sda1 1 2 3 4 5 6 7 8 9 10 11\n"
					  "259 0 nvme0n1 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15\n"
					  "259 1 nvme0n1p1 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15\n"
					  "259 2 nvme0n10 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15\n",
					  3);

	(void)state;
	check_device(&list->all.items[2], "nvme0n10", 3 * 512, 7 * 512, 1, 5);
	assert_int_equal(list->all.items[0].fields[DEVICE_WAIT_MS], 4 + 8);
	assert_int_equal(list->all.items[0].fields[DEVICE_BUSY_MS], 10);
	entity_list_drop(list);
}

static void a_number_may_touch_the_name_of_its_interface(void **state)
{
	struct entity_list *list =
		parsed(net_dev_parse,
		       "Inter-| Receive\n  eth0:1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n", 1);

	(void)state;
	check_device(list->all.items, "eth0", 1, 9, 2, 10);
	assert_int_equal(list->all.items[0].fields[DEVICE_ERRORS], 3 + 11);
	assert_int_equal(list->all.items[0].fields[DEVICE_READ_ERRORS], 3);
	assert_int_equal(list->all.items[0].fields[DEVICE_WRITE_ERRORS], 11);
	assert_int_equal(list->all.items[0].fields[DEVICE_READ_DROPS], 4);
	assert_int_equal(list->all.items[0].fields[DEVICE_WRITE_DROPS], 12);
	entity_list_drop(list);
}

static void hidepid_and_its_exempt_group(void **state)
{
	struct mount mount;
	int64_t gid;

	(void)state;
	assert_true(mountinfo_line_parse(
		span_of("22 1 0:5 / /proc rw shared:1 master:2 - proc none rw,gid=7,hidepid=2"),
		&mount));
	assert_span_equal(mount.point, "/proc");
	assert_span_equal(mount.type, "proc");
	assert_true(mount_hides_processes(&mount, &gid) && gid == 7);
	mount.options = span_of("rw,hidepid=off");
	assert_false(mount_hides_processes(&mount, &gid));
	assert_false(mountinfo_line_parse(span_of("22 1 0:5 / /proc rw"), &mount));
}

static int parse_mountstats(struct span text, struct entity_list *list)
{
	return mountstats_parse(text, span_of(""), list);
}

static void nfs_counts_what_reaches_the_server(void **state)
{
	struct entity_list *list = parsed(parse_mountstats,
					  "device s:/x mounted on /x with fstype nfs statvers=1.1\n"
					  "\tbytes:\t1 2 3 4 5 6 7 8\n"
					  "\tREAD: 11 12 13 14 15 16 17 18\n"
					  "\tWRITE: 21 22 23 24 25 26 27 28 29\n"
					  "device nfsd mounted on /y with fstype nfsd\n"
					  "\tbytes:\t9 9 9 9 9 9 9 9\n",
					  1);

	(void)state;
	check_device(list->all.items, "/x", 5, 6, 11, 21);
	assert_int_equal(list->all.items[0].fields[DEVICE_WAIT_MS], 18 + 28);
	entity_list_drop(list);
}

static int parse_lustre_twice(struct span text, struct entity_list *list)
{
	lustre_stats_parse(text, lustre_add(list, span_of("my-fs-ffff01")));
	lustre_stats_parse(text, lustre_add(list, span_of("my-fs-ffff02")));
	return 0;
}

static void two_mounts_of_one_lustre_stay_apart(void **state)
{
	struct entity_list *list =
		parsed(parse_lustre_twice, "read_bytes 3 samples [bytes] 1 9 14 98\n", 2);

	(void)state;
	check_device(list->all.items, "my-fs", 14, 0, 3, 0);
	assert_int_not_equal(list->all.items[0].number, list->all.items[1].number);
	entity_list_drop(list);
}

static void lustre_operations_without_their_sum_are_not_zero_bytes(void **state)
{
	struct entity_list *list = parsed(parse_lustre_twice, "write_bytes 3 samples [bytes]\n", 2);

	(void)state;
	assert_int_equal(list->all.items[0].fields[DEVICE_WRITE_OPS], 3);
	assert_false(entity_has(list->all.items, DEVICE_WRITE));
	entity_list_drop(list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(available_memory_is_estimated_on_old_kernels),
		cmocka_unit_test(vmstat_counts_pages_and_may_lack_oom_kills),
		cmocka_unit_test(reclaim_counts_each_page_once_with_or_without_zones),
		cmocka_unit_test(snmp_is_matched_by_protocol_and_name_and_ipv6_is_added),
		cmocka_unit_test(stat_gives_its_counters_after_any_number_of_cpus),
		cmocka_unit_test(metrics_that_are_not_wanted_stay_pending),
		cmocka_unit_test(load_uptime_and_pressure),
		cmocka_unit_test(cpus_keep_their_numbers_and_only_the_times_they_have),
		cmocka_unit_test(disks_come_without_their_partitions),
		cmocka_unit_test(a_number_may_touch_the_name_of_its_interface),
		cmocka_unit_test(hidepid_and_its_exempt_group),
		cmocka_unit_test(nfs_counts_what_reaches_the_server),
		cmocka_unit_test(two_mounts_of_one_lustre_stay_apart),
		cmocka_unit_test(lustre_operations_without_their_sum_are_not_zero_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

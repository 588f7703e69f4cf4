/* The rules about GPUs, and the GPUs that a run is advised to ask for, on a made-up node. */
#include "fake_host.h"
#include "proctop/query/gpu_usage.h"
#include "support/test.h"

/* It has 80G, and at most one client, which does all its work. */
static struct fake_gpu {
	pid_t pid;
	double busy;
	double mem;
	unsigned flags;
	unsigned throttle;
	bool hides_load; /* as with MIG */
	double busy_ns;
} gpus[2];
static double counted_until_s;

static void add_gpus(struct fake_host *fake, struct snapshot *snapshot)
{
	struct entity_list *list = snapshot->lists[LIST_GPUS] = entity_list_new();
	struct entity_list *clients = snapshot->lists[LIST_GPU_CLIENTS] = entity_list_new();

	list->read_ns = clients->read_ns = snapshot->time_ns;
	for (size_t i = 0; i < ARRAY_SIZE(gpus); i++) {
		const struct span name = span_of(i ? "GPU-b" : "GPU-a");
		struct entity *gpu = entity_list_add(list, ENTITY_GPU, 0, name);
		struct entity *client =
			gpus[i].pid ? entity_list_add(clients, ENTITY_GPU_CLIENT, gpus[i].pid, name)
				    : NULL;

		gpus[i].busy_ns += gpus[i].busy * 1e7 * (fake->time_s - counted_until_s);
		entity_set(gpu, GPU_INDEX, i);
		entity_set(gpu, GPU_FLAGS, gpus[i].flags);
		entity_set(gpu, GPU_WATCHED, (uint64_t)snapshot->time_ns);
		entity_set(gpu, GPU_MEM_USED, (uint64_t)gpus[i].mem);
		entity_set(gpu, GPU_MEM_TOTAL, (uint64_t)(80 * GB));
		entity_set(gpu, GPU_THROTTLE, gpus[i].throttle);
		entity_set(gpu, GPU_CELSIUS, 91);
		if (!gpus[i].hides_load)
			entity_set(gpu, GPU_BUSY, (uint64_t)gpus[i].busy_ns);
		if (!client)
			continue;
		entity_set(client, GPU_CLIENT_MEM, (uint64_t)gpus[i].mem);
		entity_set(client, GPU_CLIENT_FLAGS, gpus[i].pid == 999 ? GPU_CLIENT_IS_HIDDEN : 0);
	}
	counted_until_s = fake->time_s;
	ARRAY_SORT(&clients->all, entity_compare);
}

/* Job 7 has two CPUs, and process 1, which keeps the first GPU busy. */
static struct fake_proc *start_job(struct fake_host *fake, unsigned gpu_count)
{
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "7");

	gpus[0] = (struct fake_gpu){ .pid = 1, .busy = 95, .mem = 10 * GB };
	gpus[1] = (struct fake_gpu){ 0 };
	counted_until_s = fake->time_s;
	fake->complete = add_gpus;
	set(job, ALLOC_CPUS, 2000);
	set(job, ALLOC_GPUS, gpu_count);
	return fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 100, .job = "7" });
}

static const char *findings_after(struct fake_host *fake, double length_s)
{
	fake_host_run(fake, length_s);
	return fake_host_findings(fake);
}

static void a_gpu_is_idle_only_if_no_work_on_it_can_be_the_jobs(void **state)
{
	struct fake_host *fake = *state;

	start_job(fake, 2);
	assert_string_equal(findings_after(fake, 8), "");
	assert_string_equal(findings_after(fake, 5), "job 7: uses 1 of its 2 GPUs");
	assert_int_equal(fake_host_number(fake, NUMBER_GPUS_USED), 1);
	gpus[1] = (struct fake_gpu){ .pid = 1, .mem = 0.4 * GB };
	assert_string_equal(findings_after(fake, 15), "job 7: uses 1 of its 2 GPUs");
	gpus[1].hides_load = true;
	assert_string_equal(findings_after(fake, 15), "");
	gpus[1] = (struct fake_gpu){ .pid = 999, .busy = 50 }; /* as from a container */
	assert_string_equal(findings_after(fake, 15), "");
	gpus[1].pid = 0; /* processes too short to be seen */
	assert_string_equal(findings_after(fake, 15), "");
	gpus[0].busy = gpus[1].busy = 0;
	assert_string_equal(findings_after(fake, 15), "job 7: leaves its 2 GPUs idle");
	assert_advice_has(fake, "--view waits");
}

static void a_gpu_starves_for_cpus_or_for_input(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *process = start_job(fake, 1);

	process->cpu = 198;
	assert_string_equal(findings_after(fake, 15), "");
	gpus[0].busy = 30;
	assert_string_equal(findings_after(fake, 15),
			    "job 7: its GPU is only 30% busy while it uses all of its 2 CPUs");
	process->cpu = 100;
	assert_string_equal(findings_after(fake, 15), "");
	set(fake->allocations->all.items, ALLOC_PRESSURE_IO, 4000);
	assert_string_equal(findings_after(fake, 15),
			    "job 7: its GPU is only 30% busy while it waits for I/O");
}

static void memory_is_full_or_keeps_growing(void **state)
{
	struct fake_host *fake = *state;

	start_job(fake, 1);
	for (int i = 0; i < 100; i++) { /* a model is loaded */
		gpus[0].mem += i < 10 ? GB : 0;
		assert_string_equal(findings_after(fake, 0), "");
	}
	for (int i = 0; i < 15; i++) {
		gpus[0].mem += 0.5 * GB;
		fake_host_run(fake, 5);
	}
	assert_non_null(strstr(fake_host_findings(fake), "GPU 0: its memory in use grows by 9"));
	assert_in_range(fake_host_number(fake, NUMBER_TIME_TO_LIMIT), 500, 600);
	assert_string_equal(findings_after(fake, 35), "");
	gpus[0].mem = 79 * GB;
	assert_string_equal(findings_after(fake, 7),
			    "GPU 0: 79G of its 80G of memory is in use, the most by p (1)");
}

static void a_power_cap_is_no_fault_but_heat_and_loss_are(void **state)
{
	struct fake_host *fake = *state;

	start_job(fake, 1);
	gpus[0].throttle = THROTTLE_POWER_CAP;
	assert_string_equal(findings_after(fake, 15), "");
	gpus[0].throttle |= THROTTLE_HEAT;
	assert_string_equal(findings_after(fake, 7), "GPU 0: slowed down by heat, at 91 C");
	gpus[0] = (struct fake_gpu){ .flags = GPU_IS_LOST, .hides_load = true };
	assert_string_equal(findings_after(fake, 20), "GPU 0: the driver has lost it (GPU-a)");
	assert_string_equal(fake->query.findings.items[0].job, "7");
}

static void memory_outside_jobs_is_a_finding_only_for_a_stray(void **state)
{
	struct fake_host *fake = *state;

	start_job(fake, 1);
	gpus[1] = (struct fake_gpu){ .pid = 2, .mem = 3 * GB };
	fake_host_add(fake, (struct fake_proc){ .pid = 2 });
	assert_string_equal(findings_after(fake, 15), "");
	gpus[1].pid = 3;
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .is_stray = true });
	assert_string_equal(findings_after(fake, 15),
			    "p (3): holds 3.0G of GPU memory outside any job");
}

static struct gpu_verdict verdict_with(struct fake_host *fake, struct fake_gpu second)
{
	struct gpu_usage usage = { 0 };

	gpus[1] = second;
	fake_host_run(fake, 3);
	for (int i = 0; i < 20; i++) {
		fake_host_run(fake, 0);
		gpu_usage_observe(&usage, &fake->query.interval, &fake->query.processes);
	}
	return gpu_usage_judge(&usage);
}

static void fewer_gpus_are_advised_only_where_that_is_safe(void **state)
{
	struct fake_host *fake = *state;

	start_job(fake, 2);

	const struct gpu_verdict one =
		verdict_with(fake, (struct fake_gpu){ .pid = 1, .mem = 0.4 * GB });
	assert_true(one.allocated.number == 2 && one.used.number == 1 &&
		    one.to_ask_for.number == 1);
	assert_true(one.busy.number > 0.949 && one.busy.number < 0.951 && !one.busy.status);

	const struct gpu_verdict stores =
		verdict_with(fake, (struct fake_gpu){ .pid = 1, .mem = 30 * GB });
	assert_true(stores.used.number == 1 && stores.to_ask_for.number == 2);
	assert_false(
		value_is_known(verdict_with(fake, (struct fake_gpu){ .busy = 20 }).to_ask_for));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(a_gpu_is_idle_only_if_no_work_on_it_can_be_the_jobs),
		ON_FAKE_HOST(a_gpu_starves_for_cpus_or_for_input),
		ON_FAKE_HOST(memory_is_full_or_keeps_growing),
		ON_FAKE_HOST(a_power_cap_is_no_fault_but_heat_and_loss_are),
		ON_FAKE_HOST(memory_outside_jobs_is_a_finding_only_for_a_stray),
		ON_FAKE_HOST(fewer_gpus_are_advised_only_where_that_is_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

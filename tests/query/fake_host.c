#include "fake_host.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/model/ended.h"
#include "support/test.h"

#define PF_KTHREAD 0x00200000

enum {
	CPU_COUNT = 8
};

static int take_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)serial;
	return demand_copy(&CONTAINER_OF(source, struct fake_host, source)->demand, demand);
}

int fake_host_setup(void **state)
{
	static const struct source_ops ops = { .demand = take_demand };
	struct fake_host *fake = calloc(1, sizeof *fake);
	struct event_list *events = calloc(1, sizeof *events);

	assert_true(fake && events);
	refcount_init(&events->refs);
	assert_int_equal(query_init(&fake->query, &fake->spec, AUDIENCE_SCREEN, events), 0);
	event_list_drop(events);
	fake->source.ops = &ops;
	fake->delay_s = 1;
	fake->time_s = 100;
	fake->system[SYSTEM_MEM_TOTAL] = 64 * GB;
	fake->system[SYSTEM_MEM_AVAILABLE] = 60 * GB;
	fake->allocations = entity_list_new();
	*state = fake;
	return 0;
}

int fake_host_teardown(void **state)
{
	struct fake_host *fake = *state;

	for (size_t i = 0; i < fake->fake_procs.count; i++)
		task_drop(fake->fake_procs.items[i].record);
	free(fake->fake_procs.items);
	entity_list_drop(fake->allocations);
	entity_list_drop(fake->filesystems);
	snapshot_drop(fake->now);
	snapshot_drop(fake->before);
	query_free(&fake->query);
	spec_free(&fake->spec);
	demand_free(&fake->demand);
	buffer_free(&fake->text);
	free(fake);
	return 0;
}

struct fake_proc *fake_host_add(struct fake_host *fake, struct fake_proc fake_proc)
{
	assert_true(ARRAY_PUSH(&fake->fake_procs, fake_proc));
	return &fake->fake_procs.items[fake->fake_procs.count - 1];
}

struct entity *fake_host_add_allocation(struct fake_host *fake, enum entity_kind kind,
					const char *name)
{
	struct entity *entity = entity_list_add(
		fake->allocations, kind, kind == ENTITY_CGROUP ? 0 : JOB_SLURM, span_of(name));

	assert_non_null(entity);
	return entity;
}

static void add_to(struct task *draft, enum field field, double number)
{
	task_set(draft, field, draft->fields[field] + (int64_t)number);
}

static void set_text(struct task *draft, enum task_text text, const char *chars)
{
	if (chars)
		assert_true(text_update(&draft->texts[text], span_of(chars)) >= 0);
}

static void play(const struct fake_proc *fake_proc, double length_s, struct task *draft)
{
	add_to(draft, FIELD_CPU_TIME, fake_proc->cpu * length_s * 1e7);
	add_to(draft, FIELD_SYSTEM_TIME,
	       fake_proc->misses_ticks ? 0 : fake_proc->writes_per_s * length_s * 1000);
	add_to(draft, FIELD_READ_OPS, fake_proc->empty_reads_per_s * length_s);
	add_to(draft, FIELD_READ, 0);
	add_to(draft, FIELD_CPU_WAIT, fake_proc->waiting * length_s * 1e7);
	add_to(draft, FIELD_MAJOR_FAULTS, fake_proc->faults_per_s * length_s);
	add_to(draft, FIELD_WRITE_OPS, fake_proc->writes_per_s * length_s);
	add_to(draft, FIELD_WRITE, 8 * fake_proc->writes_per_s * length_s);
	task_set(draft, FIELD_STATE, fake_proc->state ? fake_proc->state : 'S');
	task_set(draft, FIELD_FLAGS, fake_proc->is_kernel_thread ? PF_KTHREAD : 0);
	task_set(draft, FIELD_THREADS, 1 + fake_proc->threads);
	task_set(draft, FIELD_UID, fake_proc->uid ? fake_proc->uid : fake_proc->pid);
	task_set(draft, FIELD_PPID, fake_proc->parent);
	task_set(draft, FIELD_LAST_CPU, fake_proc->last_cpu);
	task_set(draft, FIELD_RSS, (int64_t)fake_proc->rss);
	task_set(draft, FIELD_VSIZE,
		 (int64_t)(fake_proc->rss + fake_proc->hugetlb + fake_proc->reserved));
	if (fake_proc->vsize_limit > 0)
		task_set(draft, FIELD_VSIZE_LIMIT, (int64_t)fake_proc->vsize_limit);
	task_set(draft, FIELD_RSS_FILE, (int64_t)fake_proc->rss_file);
	task_set(draft, FIELD_PSS, (int64_t)fake_proc->pss);
	task_set(draft, FIELD_SWAP, (int64_t)fake_proc->swap);
	task_set(draft, FIELD_JOB_KIND,
		 fake_proc->job	       ? JOB_SLURM
		 : fake_proc->is_stray ? JOB_STRAY
				       : JOB_NONE);
	set_text(draft, TEXT_NAME, "p");
	set_text(draft, TEXT_CPUS_ALLOWED, fake_proc->allowed ? fake_proc->allowed : "0-7");
	set_text(draft, TEXT_WCHAN, fake_proc->wchan ? fake_proc->wchan : "nfs_wait");
	set_text(draft, TEXT_JOB, fake_proc->job);
	set_text(draft, TEXT_STEP, fake_proc->job ? "0" : NULL);
	set_text(draft, TEXT_LIMITED_BY, fake_proc->limited_by);
}

static void play_rank(const struct fake_host *fake, const struct fake_proc *fake_proc,
		      double length_s, proc_file_set told, struct task *draft)
{
	if (fake_proc->cpu > 0 || told & PROC_FILE(FROM_RANK))
		task_set(draft, FIELD_RANK, fake_proc->rank);
	add_to(draft, FIELD_MPI_TIME, fake_proc->mpi_wait * fake_proc->cpu * length_s * 1e5);
	add_to(draft, FIELD_MPI_SAMPLED, fake_proc->cpu * length_s * 1e7);
	task_set_status(draft, FROM_MPI, STATUS_OK, (int64_t)(fake->time_s * 1e9));
}

/* A source also reads the waits of blockers. */
static bool blocks_another(const struct fake_host *fake, pid_t pid)
{
	for (size_t i = 0; i < fake->fake_procs.count; i++)
		if (fake->fake_procs.items[i].root_blocker == pid)
			return true;
	return false;
}

static void play_wait(const struct fake_host *fake, const struct fake_proc *fake_proc,
		      proc_file_set told, struct task *draft)
{
	const bool is_lock = fake_proc->wait == WAIT_LOCK || fake_proc->wait == WAIT_FUTEX;
	const struct task *before = fake_proc->record;

	if (!(told & PROC_FILE(FROM_WAIT)) && !(is_lock && told & PROC_FILE(FROM_LOCK_WAIT)) &&
	    !blocks_another(fake, fake_proc->pid))
		return;
	if (fake_proc->cpu > 0 || !before || task_wait_kind(before) != fake_proc->wait)
		task_set(draft, FIELD_WAIT_SINCE, (int64_t)(fake->time_s * 1e9));
	draft->status[FROM_WAIT] = STATUS_OK;
	task_set(draft, FIELD_WAIT_KIND, fake_proc->wait);
	task_set(draft, FIELD_WAIT_FLAGS, fake_proc->wait_flags);
	task_set(draft, FIELD_BLOCKER, fake_proc->blocker);
	bits_put(draft->known, FIELD_BLOCKER, fake_proc->blocker != 0);
	task_set(draft, FIELD_ROOT_BLOCKER, fake_proc->root_blocker);
	set_text(draft, TEXT_WAITING_FOR, fake_proc->waiting_for);
}

static struct task *renew(const struct fake_host *fake, struct fake_proc *fake_proc,
			  double length_s)
{
	const struct want *want = demand_find(&fake->demand, fake_proc->pid, 0);
	const proc_file_set told = (want ? want->proc_files : 0) | PROC_FILE(FROM_CLOCK) |
				   PROC_FILE(FROM_STAT) | PROC_FILE(FROM_OWNER) |
				   PROC_FILE(FROM_JOB);
	struct task draft;

	if (fake_proc->record)
		task_copy(&draft, fake_proc->record);
	else
		task_init(&draft, (struct task_id){ .pid = fake_proc->pid });
	draft.exact_cpu = true;
	play(fake_proc, length_s, &draft);
	if (told & PROC_FILE(FROM_WRITES_TO))
		set_text(&draft, TEXT_WRITES_TO, fake_proc->writes_to);
	if (told & PROC_FILE(FROM_STATUS))
		task_set(&draft, FIELD_HUGETLB, (int64_t)fake_proc->hugetlb);
	for (enum proc_file proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++)
		if (told & PROC_FILE(proc_file) || proc_file != FROM_LIMITS)
			draft.status[proc_file] =
				told & PROC_FILE(proc_file) ? STATUS_OK : STATUS_PENDING;
	if (fake_proc->is_rank)
		play_rank(fake, fake_proc, length_s, told, &draft);
	if (fake_proc->wait)
		play_wait(fake, fake_proc, told, &draft);
	if (!fake_proc->record || (fake_proc->cpu > 0 && length_s > 0))
		draft.read_ns[FROM_CLOCK] = draft.read_ns[FROM_STAT] =
			(int64_t)(fake->time_s * 1e9);
	assert_int_equal(task_commit(&fake_proc->record, &draft), 0);
	task_clear(&draft);
	return task_hold(fake_proc->record);
}

static struct entity_list *allocation_list(const struct fake_host *fake, bool of_cgroups)
{
	struct entity_list *list = entity_list_new();

	assert_non_null(list);
	for (size_t i = 0; i < fake->allocations->all.count; i++) {
		const struct entity *allocation = &fake->allocations->all.items[i];

		if ((allocation->kind == ENTITY_CGROUP) != of_cgroups)
			continue;
		assert_true(ARRAY_PUSH(&list->all, *allocation));
		text_hold(allocation->name);
	}
	ARRAY_SORT(&list->all, entity_compare);
	list->read_ns = fake->lists_read_ns;
	return list;
}

static struct entity_list *full_cpus(const struct snapshot *snapshot)
{
	struct entity_list *list = entity_list_new();

	assert_non_null(list);
	list->read_ns = snapshot->time_ns;
	for (int number = 0; number < CPU_COUNT; number++) {
		struct entity *cpu = entity_list_add(list, ENTITY_CPU, number, span_of(""));

		assert_non_null(cpu);
		entity_set(cpu, CPU_USER, (uint64_t)(snapshot->time_ns / (10 * NS_PER_MS)));
		entity_set(cpu, CPU_SYSTEM, 0);
		entity_set(cpu, CPU_IDLE, 0);
	}
	return list;
}

static void tell_exits(const struct fake_host *fake, struct snapshot *snapshot)
{
	const struct snapshot *before =
		fake->query.now && fake->query.now->sample == snapshot->sample ? fake->query.before
									       : fake->query.now;
	struct task draft;

	snapshot->restrictions.exit_sources = fake->exit_sources;
	snapshot->ended = fake->exit_sources && before ? ended_between(before, snapshot) : NULL;
	for (size_t i = 0; snapshot->ended && i < snapshot->ended->count; i++) {
		task_copy(&draft, snapshot->ended->tasks[i]);
		draft.status[FROM_EXIT] = STATUS_OK;
		for (size_t k = 0; k < fake->fake_procs.count; k++) {
			const struct fake_proc *fake_proc = &fake->fake_procs.items[k];

			if (fake_proc->pid != draft.id.pid)
				continue;
			task_set(&draft, FIELD_WAIT_STATUS, fake_proc->wait_status);
			if (fake_proc->rss_peak > 0)
				task_set(&draft, FIELD_RSS_PEAK, (int64_t)fake_proc->rss_peak);
		}
		assert_int_equal(task_commit(&snapshot->ended->tasks[i], &draft), 0);
		task_clear(&draft);
	}
}

static struct snapshot *snapshot_of(struct fake_host *fake, double length_s)
{
	struct snapshot *snapshot = snapshot_new();

	assert_non_null(snapshot);
	snapshot->sample = fake->samples;
	snapshot->time_ns = snapshot->wall_ns = snapshot->boot_ns = (int64_t)(fake->time_s * 1e9);
	if (!fake->keeps_lists)
		fake->lists_read_ns = snapshot->time_ns;
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		snapshot->system[i] = value_of(fake->system[i]);
	snapshot->lists[LIST_CPUS] = full_cpus(snapshot);
	snapshot->lists[LIST_FILESYSTEMS] = entity_list_hold(fake->filesystems);
	if (fake->complete)
		fake->complete(fake, snapshot);
	snapshot->lists[LIST_JOBS] = allocation_list(fake, false);
	snapshot->lists[LIST_CGROUPS] = allocation_list(fake, true);
	snapshot->processes = task_list_new(fake->fake_procs.count);
	assert_non_null(snapshot->processes);
	for (size_t i = 0; i < fake->fake_procs.count; i++)
		if (!fake->fake_procs.items[i].has_ended)
			snapshot->processes->tasks[snapshot->processes->count++] =
				renew(fake, &fake->fake_procs.items[i], length_s);
	tell_exits(fake, snapshot);
	return snapshot;
}

static struct snapshot *with_twin(struct fake_host *fake, struct snapshot *own)
{
	struct snapshot *both = snapshot_of_hosts(2);
	const bool is_new = !fake->now || fake->now->sample != own->sample;

	assert_non_null(both);
	snapshot_drop(is_new ? fake->before : fake->now);
	if (is_new)
		fake->before = fake->now;
	fake->now = own;
	both->sample = own->sample;
	both->time_ns = both->wall_ns = own->time_ns;
	for (int i = 0; i < 2; i++) {
		struct text *name = text_new(span_of(i ? "n2" : "n1"));

		snapshot_add_host(
			both, &(struct host){ .name = name, .now = own, .before = fake->before });
		text_drop(name);
	}
	return both;
}

static void deliver(struct fake_host *fake, double length_s)
{
	const size_t count_before = fake->query.findings.count;
	const struct arrival arrival = { .follows_break = fake->follows_break };

	struct snapshot *snapshot = snapshot_of(fake, length_s);

	if (fake->has_twin)
		snapshot = with_twin(fake, snapshot);
	fake->follows_break = false;
	assert_true(query_receive(&fake->query, snapshot, arrival) >= 0);
	assert_int_equal(query_run(&fake->query), 0);
	assert_true(query_demand(&fake->query, &(struct viewport){ 0 }, &fake->source) >= 0);
	fake->changes += fake->query.findings.count != count_before;
}

void fake_host_run(struct fake_host *fake, double length_s)
{
	const double end_s = fake->time_s + length_s;

	do {
		fake->samples++;
		fake->time_s += fake->delay_s;
		deliver(fake, fake->delay_s);
		fake_host_amend(fake);
	} while (fake->time_s < end_s);
}

void fake_host_amend(struct fake_host *fake)
{
	deliver(fake, 0);
}

const char *fake_host_findings(struct fake_host *fake)
{
	buffer_clear(&fake->text);
	for (size_t i = 0; i < fake->query.findings.count; i++) {
		const struct finding *finding = &fake->query.findings.items[i];

		buffer_printf(&fake->text, "%s%.*s", i ? " | " : "", (int)finding->fact_length,
			      finding->text);
	}
	return buffer_string(&fake->text);
}

static const struct finding *only_finding(const struct fake_host *fake)
{
	assert_int_equal(fake->query.findings.count, 1);
	return fake->query.findings.items;
}

const char *fake_host_advice(const struct fake_host *fake)
{
	const struct finding *finding = only_finding(fake);

	return finding->text + finding->fact_length + sizeof "; " - 1;
}

long fake_host_number(const struct fake_host *fake, enum finding_number number)
{
	assert_true(finding_has(only_finding(fake), number));
	return lround(only_finding(fake)->numbers[number]);
}

void set_memory(struct entity *allocation, enum alloc_field limit_field, double limit, double used)
{
	set(allocation, limit_field, limit);
	set(allocation, ALLOC_MEM_CHARGED, used);
	set(allocation, ALLOC_MEM_CACHE, 0);
}

void add_crowd(struct fake_host *fake, int count, int cpus, struct fake_proc model)
{
	model.state = 'R';
	model.cpu = 100.0 * cpus / count;
	model.waiting = 100 - model.cpu;
	for (int i = 0; i < count; i++, model.pid++)
		fake_host_add(fake, model);
}

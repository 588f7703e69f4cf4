#include "made_node.h"

#include <stdlib.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/model/job.h"

#define GIB (INT64_C(1) << 30)
#define TICK_NS (10 * NS_PER_MS)

static void require(bool has_memory)
{
	if (!has_memory)
		abort();
}

static void set_text(struct task *draft, enum task_text which, const char *text)
{
	require(text_update(&draft->texts[which], span_of(text)) == 0);
}

static const char *job_of(const struct made_node *node)
{
	return node->job ? node->job : "4711";
}

static void make_rank(struct task *draft, const struct made_node *node, int64_t time_ns)
{
	task_set(draft, FIELD_PPID, 2);
	task_set(draft, FIELD_STATE, 'R');
	task_set(draft, FIELD_UID, node->uid);
	task_set(draft, FIELD_CPU_TIME, time_ns / 100 * node->busy_percent);
	task_set(draft, FIELD_USER_TIME, draft->fields[FIELD_CPU_TIME]);
	task_set(draft, FIELD_RSS, MADE_RANK_RSS);
	task_set(draft, FIELD_JOB_KIND, JOB_SLURM);
	set_text(draft, TEXT_NAME, "solver");
	set_text(draft, TEXT_COMMAND, "./solver --mesh wing.cgns");
	set_text(draft, TEXT_JOB, job_of(node));
	set_text(draft, TEXT_JOB_ID, job_of(node));
	set_text(draft, TEXT_STEP, "0");
}

static struct task *make_task(const struct made_node *node, pid_t pid, int64_t time_ns)
{
	struct task *task = NULL;
	struct task draft;
	char name[32];

	task_init(&draft, (struct task_id){ .pid = pid });
	draft.exact_cpu = true;
	draft.is_followed = true;
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (field != FIELD_END_TIME)
			task_set(&draft, field, 0);
	task_unset(&draft, FIELD_RANK);
	for (enum proc_file proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++)
		task_set_status(&draft, proc_file, STATUS_OK, time_ns + node->skew_ns);
	draft.status[FROM_WAIT] = STATUS_UNRECORDED; /* a recorder reads that of few processes */
	task_set(&draft, FIELD_STATE, 'S');
	task_set(&draft, FIELD_THREADS, 1);
	task_set(&draft, FIELD_RSS, (int64_t)(pid % 97 + 1) << 16);
	set_text(&draft, TEXT_NAME, string_printf(name, sizeof name, "daemon%d", pid % 50));
	set_text(&draft, TEXT_COMMAND, name);
	if (pid >= MADE_FIRST_RANK && pid < MADE_FIRST_RANK + MADE_CPUS)
		make_rank(&draft, node, time_ns);
	task_set(&draft, FIELD_PSS, draft.fields[FIELD_RSS] / 2);
	require(task_commit(&task, &draft) == 0);
	task_clear(&draft);
	return task;
}

static struct task_list *make_tasks(const struct made_node *node, int64_t time_ns,
				    const struct snapshot *before)
{
	struct task_list *list = task_list_new(node->processes);

	require(list);
	for (size_t i = 0; i < node->processes; i++) {
		const bool is_rank = i >= 1 && i <= MADE_CPUS;

		list->tasks[list->count++] =
			before && !is_rank
				? task_hold(before->processes->tasks[i])
				: make_task(node, i ? MADE_FIRST_RANK + (pid_t)i - 1 : 2, time_ns);
	}
	return list;
}

static struct entity_list *make_cpus(const struct made_node *node, int64_t time_ns)
{
	struct entity_list *list = entity_list_new();
	const uint64_t ticks = (uint64_t)(time_ns / TICK_NS);

	require(list);
	list->read_ns = time_ns + node->skew_ns;
	for (int number = 0; number < MADE_CPUS; number++) {
		struct entity *cpu = entity_list_add(list, ENTITY_CPU, number, span_of(""));

		require(cpu);
		for (unsigned field = 0; field <= CPU_SOCKET; field++)
			entity_set(cpu, field, 0);
		/* In hundredths of a tick, so that the share is exact in any interval. */
		entity_set(cpu, CPU_USER, ticks * (uint64_t)node->busy_percent);
		entity_set(cpu, CPU_IDLE, ticks * (uint64_t)(100 - node->busy_percent));
	}
	return list;
}

static struct entity_list *make_jobs(const struct made_node *node, int64_t time_ns)
{
	struct entity_list *list = entity_list_new();
	struct entity *job =
		list ? entity_list_add(list, ENTITY_JOB, JOB_SLURM, span_of(job_of(node))) : NULL;

	require(job);
	list->read_ns = time_ns + node->skew_ns;
	entity_set(job, ALLOC_CPUS, (uint64_t)MADE_CPUS * 1000);
	entity_set(job, ALLOC_MEM_LIMIT, MADE_JOB_MEMORY_GIB * GIB);
	return list;
}

static struct user_list *make_users(const struct made_node *node)
{
	struct user_list *list = user_list_new(2);

	require(list);
	list->users[list->count++] = (struct user){ 0, text_new(span_of("root")), true };
	list->users[list->count++] = (struct user){ node->uid, text_new(span_of("mara")), true };
	return list;
}

struct snapshot *made_node_sample(const struct made_node *node, int64_t time_ns,
				  const struct snapshot *before)
{
	struct snapshot *snapshot = snapshot_new();

	require(snapshot);
	snapshot->sample = before ? before->sample + 1 : 1;
	snapshot->boot_ns = time_ns;
	snapshot->time_ns = time_ns + node->skew_ns;
	snapshot->wall_ns = clock_read_ns(CLOCK_REALTIME) + node->skew_ns;
	span_copy(span_of(node->name), snapshot->host, sizeof snapshot->host);
	snapshot->system[SYSTEM_UPTIME] = value_of(seconds(time_ns));
	snapshot->system[SYSTEM_LOAD_1] = value_of(MADE_CPUS);
	snapshot->system[SYSTEM_MEM_TOTAL] = value_of(64.0 * GIB);
	snapshot->system[SYSTEM_MEM_AVAILABLE] = value_of(48.0 * GIB);
	snapshot->system[SYSTEM_MEM_FREE] = value_of(40.0 * GIB);
	snapshot->processes = make_tasks(node, time_ns, before);
	snapshot->users = make_users(node);
	snapshot->lists[LIST_CPUS] = make_cpus(node, time_ns);
	snapshot->lists[LIST_JOBS] = make_jobs(node, time_ns);
	return snapshot;
}

#include "stage.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "support/test.h"

#define PF_KTHREAD 0x00200000

enum {
	CPU_COUNT = 8
};

static int take_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)serial;
	return demand_copy(&CONTAINER_OF(source, struct stage, source)->demand, demand);
}

int stage_setup(void **state)
{
	static const struct source_ops ops = { .demand = take_demand };
	struct stage *stage = calloc(1, sizeof *stage);
	struct event_list *events = calloc(1, sizeof *events);

	assert_true(stage && events);
	refcount_init(&events->refs);
	assert_int_equal(query_init(&stage->query, &stage->spec, AUDIENCE_SCREEN, events), 0);
	event_list_drop(events);
	stage->source.ops = &ops;
	stage->delay_s = 1;
	stage->time_s = 100;
	stage->system[SYSTEM_MEM_TOTAL] = 64 * GB;
	stage->system[SYSTEM_MEM_AVAILABLE] = 60 * GB;
	stage->holders = item_list_new();
	*state = stage;
	return 0;
}

int stage_teardown(void **state)
{
	struct stage *stage = *state;

	for (size_t i = 0; i < stage->players.count; i++)
		task_drop(stage->players.items[i].record);
	free(stage->players.items);
	item_list_drop(stage->holders);
	snapshot_drop(stage->now);
	snapshot_drop(stage->before);
	query_free(&stage->query);
	spec_free(&stage->spec);
	demand_free(&stage->demand);
	buffer_free(&stage->text);
	free(stage);
	return 0;
}

struct player *stage_add(struct stage *stage, struct player player)
{
	assert_true(ARRAY_PUSH(&stage->players, player));
	return &stage->players.items[stage->players.count - 1];
}

struct item *stage_add_holder(struct stage *stage, enum item_kind kind, const char *name)
{
	struct item *item = item_list_add(stage->holders, kind, kind == ITEM_CGROUP ? 0 : JOB_SLURM,
					  span_of(name));

	assert_non_null(item);
	return item;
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

static void play(const struct player *player, double length_s, struct task *draft)
{
	add_to(draft, FIELD_CPU_TIME, player->cpu * length_s * 1e7);
	add_to(draft, FIELD_SYSTEM_TIME,
	       player->misses_ticks ? 0 : player->writes_per_s * length_s * 1000);
	add_to(draft, FIELD_READ_OPS, player->empty_reads_per_s * length_s);
	add_to(draft, FIELD_READ, 0);
	add_to(draft, FIELD_CPU_WAIT, player->waiting * length_s * 1e7);
	add_to(draft, FIELD_MAJOR_FAULTS, player->faults_per_s * length_s);
	add_to(draft, FIELD_WRITE_OPS, player->writes_per_s * length_s);
	add_to(draft, FIELD_WRITE, 8 * player->writes_per_s * length_s);
	task_set(draft, FIELD_STATE, player->state ? player->state : 'S');
	task_set(draft, FIELD_FLAGS, player->is_kernel_thread ? PF_KTHREAD : 0);
	task_set(draft, FIELD_THREADS, 1 + player->threads);
	task_set(draft, FIELD_UID, player->pid);
	task_set(draft, FIELD_RSS, (int64_t)player->rss);
	task_set(draft, FIELD_VSIZE, (int64_t)(player->rss + player->hugetlb + player->reserved));
	if (player->vsize_limit > 0)
		task_set(draft, FIELD_VSIZE_LIMIT, (int64_t)player->vsize_limit);
	task_set(draft, FIELD_RSS_FILE, (int64_t)player->rss_file);
	task_set(draft, FIELD_PSS, (int64_t)player->pss);
	task_set(draft, FIELD_SWAP, (int64_t)player->swap);
	task_set(draft, FIELD_JOB_KIND, player->job ? JOB_SLURM : JOB_NONE);
	set_text(draft, TEXT_NAME, "p");
	set_text(draft, TEXT_CPUS_ALLOWED, player->allowed ? player->allowed : "0-7");
	set_text(draft, TEXT_WCHAN, player->wchan ? player->wchan : "nfs_wait");
	set_text(draft, TEXT_JOB, player->job);
	set_text(draft, TEXT_STEP, player->job ? "0" : NULL);
	set_text(draft, TEXT_LIMITED_BY, player->limited_by);
}

static struct task *renew(const struct stage *stage, struct player *player, double length_s)
{
	const struct want *want = demand_find(&stage->demand, player->pid, 0);
	const origin_set told = (want ? want->origins : 0) | ORIGIN(FROM_CLOCK) |
				ORIGIN(FROM_STAT) | ORIGIN(FROM_OWNER) | ORIGIN(FROM_JOB);
	struct task draft;

	if (player->record)
		task_copy(&draft, player->record);
	else
		task_init(&draft, (struct task_id){ .pid = player->pid });
	draft.exact_cpu = true;
	play(player, length_s, &draft);
	if (told & ORIGIN(FROM_STATUS))
		task_set(&draft, FIELD_HUGETLB, (int64_t)player->hugetlb);
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++)
		if (told & ORIGIN(origin) || origin != FROM_LIMITS)
			draft.status[origin] = told & ORIGIN(origin) ? STATUS_OK : STATUS_PENDING;
	assert_int_equal(task_commit(&player->record, &draft), 0);
	task_clear(&draft);
	return task_hold(player->record);
}

static struct item_list *holder_list(const struct stage *stage, bool of_cgroups)
{
	struct item_list *list = item_list_new();

	assert_non_null(list);
	for (size_t i = 0; i < stage->holders->all.count; i++) {
		const struct item *holder = &stage->holders->all.items[i];

		if ((holder->kind == ITEM_CGROUP) != of_cgroups)
			continue;
		assert_true(ARRAY_PUSH(&list->all, *holder));
		text_hold(holder->name);
	}
	ARRAY_SORT(&list->all, item_compare);
	list->read_ns = stage->lists_read_ns;
	return list;
}

static struct item_list *full_cpus(const struct snapshot *snapshot)
{
	struct item_list *list = item_list_new();

	assert_non_null(list);
	list->read_ns = snapshot->time_ns;
	for (int number = 0; number < CPU_COUNT; number++) {
		struct item *cpu = item_list_add(list, ITEM_CPU, number, span_of(""));

		assert_non_null(cpu);
		item_set(cpu, CPU_USER, (uint64_t)(snapshot->time_ns / (10 * NS_PER_MS)));
		item_set(cpu, CPU_SYSTEM, 0);
		item_set(cpu, CPU_IDLE, 0);
	}
	return list;
}

static struct snapshot *snapshot_of(struct stage *stage, double length_s)
{
	struct snapshot *snapshot = snapshot_new();

	assert_non_null(snapshot);
	snapshot->sample = stage->samples;
	snapshot->time_ns = snapshot->wall_ns = snapshot->boot_ns = (int64_t)(stage->time_s * 1e9);
	if (!stage->keeps_lists)
		stage->lists_read_ns = snapshot->time_ns;
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		snapshot->system[i] = value_of(stage->system[i]);
	snapshot->lists[LIST_CPUS] = full_cpus(snapshot);
	snapshot->lists[LIST_JOBS] = holder_list(stage, false);
	snapshot->lists[LIST_CGROUPS] = holder_list(stage, true);
	snapshot->processes = task_list_new(stage->players.count);
	assert_non_null(snapshot->processes);
	for (size_t i = 0; i < stage->players.count; i++)
		if (!stage->players.items[i].has_ended)
			snapshot->processes->tasks[snapshot->processes->count++] =
				renew(stage, &stage->players.items[i], length_s);
	return snapshot;
}

static struct snapshot *with_twin(struct stage *stage, struct snapshot *own)
{
	struct snapshot *both = snapshot_of_hosts(2);
	const bool is_new = !stage->now || stage->now->sample != own->sample;

	assert_non_null(both);
	snapshot_drop(is_new ? stage->before : stage->now);
	if (is_new)
		stage->before = stage->now;
	stage->now = own;
	both->sample = own->sample;
	both->time_ns = both->wall_ns = own->time_ns;
	for (int i = 0; i < 2; i++) {
		struct text *name = text_new(span_of(i ? "n2" : "n1"));

		snapshot_add_host(
			both, &(struct host){ .name = name, .now = own, .before = stage->before });
		text_drop(name);
	}
	return both;
}

static void deliver(struct stage *stage, double length_s)
{
	const size_t count_before = stage->query.findings.count;
	const struct arrival arrival = { .follows_break = stage->follows_break };

	struct snapshot *snapshot = snapshot_of(stage, length_s);

	if (stage->has_twin)
		snapshot = with_twin(stage, snapshot);
	stage->follows_break = false;
	assert_true(query_receive(&stage->query, snapshot, arrival) >= 0);
	assert_int_equal(query_run(&stage->query), 0);
	assert_true(query_demand(&stage->query, &(struct sight){ 0 }, &stage->source) >= 0);
	stage->changes += stage->query.findings.count != count_before;
}

void stage_run(struct stage *stage, double length_s)
{
	const double end_s = stage->time_s + length_s;

	do {
		stage->samples++;
		stage->time_s += stage->delay_s;
		deliver(stage, stage->delay_s);
		stage_amend(stage);
	} while (stage->time_s < end_s);
}

void stage_amend(struct stage *stage)
{
	deliver(stage, 0);
}

const char *stage_findings(struct stage *stage)
{
	buffer_clear(&stage->text);
	for (size_t i = 0; i < stage->query.findings.count; i++) {
		const struct finding *finding = &stage->query.findings.items[i];

		buffer_printf(&stage->text, "%s%.*s", i ? " | " : "", (int)finding->fact_length,
			      finding->text);
	}
	return buffer_string(&stage->text);
}

static const struct finding *only_finding(const struct stage *stage)
{
	assert_int_equal(stage->query.findings.count, 1);
	return stage->query.findings.items;
}

const char *stage_advice(const struct stage *stage)
{
	const struct finding *finding = only_finding(stage);

	return finding->text + finding->fact_length + sizeof "; " - 1;
}

long stage_number(const struct stage *stage, enum finding_number number)
{
	assert_true(finding_has(only_finding(stage), number));
	return lround(only_finding(stage)->numbers[number]);
}

void set_memory(struct item *holder, enum alloc_field limit_field, double limit, double used)
{
	set(holder, limit_field, limit);
	set(holder, ALLOC_MEM_CHARGED, used);
	set(holder, ALLOC_MEM_CACHE, 0);
}

void add_crowd(struct stage *stage, int count, int cpus, struct player model)
{
	model.state = 'R';
	model.cpu = 100.0 * cpus / count;
	model.waiting = 100 - model.cpu;
	for (int i = 0; i < count; i++, model.pid++)
		stage_add(stage, model);
}

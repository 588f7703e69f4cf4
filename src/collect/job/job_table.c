#include "job_table.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"

#define MIB (UINT64_C(1) << 20)

static bool says(const struct text *text, const char *string)
{
	return strcmp(text_chars(text), string) == 0;
}

static int compare_keys(const void *left, const void *right)
{
	const struct known_job *a = left;
	const struct known_job *b = right;

	return a->kind != b->kind ? COMPARE(a->kind, b->kind)
				  : strcmp(a->key->chars, b->key->chars);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(text_chars(((const struct known_job *)left)->name),
		      text_chars(((const struct known_job *)right)->name));
}

static int compare_steps(const void *left, const void *right)
{
	return strcmp(text_chars(((const struct known_step *)left)->name),
		      text_chars(((const struct known_step *)right)->name));
}

/* Deletes this very node of the tree, and not another that equals it. */
static void forget(const void *entity, void **tree, compare_fn *compare)
{
	void *const *found = tfind(entity, tree, compare);

	if (found && *found == entity)
		tdelete(entity, tree, compare);
}

static void free_job(struct job_table *table, struct known_job *job)
{
	if (job->key)
		forget(job, &table->jobs_by_key, compare_keys);
	forget(job, &table->array_elements, compare_names);
	text_drop(job->key);
	text_drop(job->id);
	text_drop(job->sluid);
	text_drop(job->name);
	free(job->steps.items);
	free(job);
}

static void free_step(struct known_step *step)
{
	forget(step, &step->job->steps_by_name, compare_steps);
	text_drop(step->name);
	free(step->cpus.items);
	free(step);
}

static struct known_job *get_job(struct job_table *table, const struct job_match *match)
{
	struct known_job *job = calloc(1, sizeof *job);

	if (!job)
		return NULL;
	job->kind = match->kind;
	job->key = text_new(span_of(match->job));
	text_assign(match->is_alias ? &job->sluid : &job->id, job->key);

	struct known_job **found =
		job->key ? tsearch(job, &table->jobs_by_key, compare_keys) : NULL;
	if (found && *found == job && ARRAY_PUSH(&table->jobs, job))
		return job;

	struct known_job *known = found && *found != job ? *found : NULL;
	free_job(table, job);
	return known;
}

static struct known_step *get_step(struct known_job *job, const char *name)
{
	struct known_step *step = calloc(1, sizeof *step);

	if (!step)
		return NULL;
	step->job = job;

	struct known_step **found = !name[0] || text_update(&step->name, span_of(name)) == 0
					    ? tsearch(step, &job->steps_by_name, compare_steps)
					    : NULL;
	if (found && *found == step && ARRAY_PUSH(&job->steps, step))
		return step;

	struct known_step *known = found && *found != step ? *found : NULL;
	free_step(step);
	return known;
}

struct known_step *job_table_step(struct job_table *table, const struct job_match *match,
				  int64_t now_ns)
{
	struct known_job *job = get_job(table, match);
	struct known_step *step = job ? get_step(job, match->step) : NULL;

	if (job)
		job->is_id_sure |= !match->is_alias && !match->is_claimed;
	known_step_mark(step, now_ns);
	return step;
}

static int learn_text(struct text **slot, const char *string)
{
	if (says(*slot, string))
		return 0;
	return text_update(slot, span_of(string)) < 0 ? -ENOMEM : 1;
}

/* Of two results: a failure, or else whether either has news. */
static int either(int a, int b)
{
	return a < 0 || b < 0 ? -ENOMEM : a || b;
}

/* Its place after the leader, as Slurm numbers the components in a row; -1 if it has none. */
static int64_t offset_of(const struct known_job *job, uint64_t leader)
{
	uint64_t id;

	return span_to_u64(span_of(text_chars(job->id)), &id) && id >= leader && id <= UINT32_MAX
		       ? (int64_t)(id - leader)
		       : -1;
}

static int name_component(struct known_job *job, int64_t component)
{
	char name[JOB_NAME_SIZE];

	if (job->name || !job->leader || component < 0)
		return 0;
	return learn_text(&job->name, string_printf(name, sizeof name, "%ju+%jd",
						    (uintmax_t)job->leader, (intmax_t)component));
}

int job_table_learn_sure_id(struct known_job *job, const char *id)
{
	const int has_new_id = job->is_id_sure ? 0 : learn_text(&job->id, id);

	if (has_new_id < 0)
		return has_new_id;
	job->is_id_sure = true;
	return either(has_new_id, name_component(job, offset_of(job, job->leader)));
}

/* A job that an array's element submits inherits its variables, and must not take its name. */
static int name_element(struct job_table *table, struct known_job *job, const int64_t *variables)
{
	char name[JOB_NAME_SIZE];

	if (job->name || variables[SLURM_ARRAY_JOB_ID] < 0 || variables[SLURM_ARRAY_TASK_ID] < 0)
		return 0;
	string_printf(name, sizeof name, "%jd_%jd", (intmax_t)variables[SLURM_ARRAY_JOB_ID],
		      (intmax_t)variables[SLURM_ARRAY_TASK_ID]);
	if (learn_text(&job->name, name) < 0)
		return -ENOMEM;

	struct known_job **first = tsearch(job, &table->array_elements, compare_names);
	if (first && says((*first)->id, job->id->chars))
		return 1;
	text_assign(&job->name, NULL);
	return first ? 0 : -ENOMEM;
}

static int learn_names(struct job_table *table, struct known_job *job,
		       const struct slurm_variables *variables)
{
	const int has_new_sluid = job->sluid ? 0 : learn_text(&job->sluid, variables->sluid);

	if (variables->leader < 0)
		return either(has_new_sluid, name_element(table, job, variables->of));
	job->leader = (uint64_t)variables->leader;
	return either(has_new_sluid, name_component(job, variables->component < 0 && job->is_id_sure
								 ? offset_of(job, job->leader)
								 : variables->component));
}

/* A process can have another job's variables, as when ssh has carried them along. */
static bool are_of_job(const struct slurm_variables *variables, const struct known_job *job)
{
	if (variables->leader < 0 || variables->component >= 0)
		return offset_of(job, (uint64_t)variables->of[SLURM_JOB_ID]) == 0;

	const int64_t offset = offset_of(job, (uint64_t)variables->leader);
	return offset >= 0 && offset < variables->of[SLURM_HET_SIZE];
}

int job_table_learn_variables(struct job_table *table, struct known_step *step,
			      const struct slurm_variables *variables)
{
	const struct job_match told = job_match_variables(variables);
	struct known_job *job = step->job;

	if (told.kind != job->kind)
		return 0;

	const int has_new_id = job->id ? 0 : learn_text(&job->id, told.job);
	if (has_new_id < 0 || !are_of_job(variables, job))
		return has_new_id;

	const int has_new_name = learn_names(table, job, variables);
	if (has_new_name >= 0 && !known_step_is_told(step)) {
		step->variables = *variables;
		step->has_variables = true;
	}
	return either(has_new_id, has_new_name);
}

bool known_step_is_told(const struct known_step *step)
{
	return step->has_variables && step->variables.of[SLURM_CPUS_ON_NODE] > 0;
}

bool known_step_is_extern(const struct known_step *step)
{
	return step->job->kind == JOB_SLURM && says(step->name, "extern");
}

struct text *known_job_id(const struct known_job *job)
{
	return job->id ? job->id : job->key;
}

struct text *known_job_name(const struct known_job *job)
{
	return job->name ? job->name : known_job_id(job);
}

static void raise_to(struct entity *entity, enum alloc_field field, uint64_t number)
{
	if (number > entity->fields[field])
		entity_set(entity, field, number);
}

static uint64_t variable(const struct known_step *step, enum slurm_variable name)
{
	return step->has_variables ? (uint64_t)MAX(step->variables.of[name], 0) : 0;
}

void known_step_tell(const struct known_step *step, struct entity *of_step, struct entity *of_job)
{
	/* The extern step is not bound to the job's CPUs. */
	const uint64_t allowed = known_step_is_extern(step) ? 0 : step->cpus.count;
	const uint64_t step_cpus =
		variable(step, SLURM_CPUS_ON_NODE) ? variable(step, SLURM_CPUS_ON_NODE) : allowed;
	const uint64_t job_cpus = MAX(step_cpus, variable(step, SLURM_JOB_CPUS_PER_NODE));
	const uint64_t job_mib = variable(step, SLURM_MEM_PER_NODE)
					 ? variable(step, SLURM_MEM_PER_NODE)
					 : variable(step, SLURM_MEM_PER_CPU) * job_cpus;
	const uint64_t job_bytes = MIN(job_mib, UINT32_MAX) * MIB;

	raise_to(of_step, ALLOC_CPUS, step_cpus * 1000);
	raise_to(of_step, ALLOC_MEM_LIMIT, step->resident_limit ? step->resident_limit : job_bytes);
	raise_to(of_job, ALLOC_CPUS, job_cpus * 1000);
	if (known_step_is_told(step))
		entity_set(of_job, ALLOC_GPUS,
			   MAX(of_job->fields[ALLOC_GPUS], variable(step, SLURM_GPUS_ON_NODE)));
	raise_to(of_job, ALLOC_MEM_LIMIT, job_bytes ? job_bytes : step->resident_limit);
}

void known_step_mark(struct known_step *step, int64_t now_ns)
{
	if (!step)
		return;
	step->needed_ns = now_ns;
	step->job->needed_ns = now_ns;
}

static void sweep_steps(struct known_job *job, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < job->steps.count; i++) {
		if (job->steps.items[i]->needed_ns < before_ns)
			free_step(job->steps.items[i]);
		else
			job->steps.items[kept++] = job->steps.items[i];
	}
	job->steps.count = kept;
}

void job_table_sweep(struct job_table *table, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->jobs.count; i++) {
		sweep_steps(table->jobs.items[i], before_ns);
		if (table->jobs.items[i]->needed_ns < before_ns)
			free_job(table, table->jobs.items[i]);
		else
			table->jobs.items[kept++] = table->jobs.items[i];
	}
	table->jobs.count = kept;
}

void job_table_free(struct job_table *table)
{
	job_table_sweep(table, INT64_MAX);
	free(table->jobs.items);
}

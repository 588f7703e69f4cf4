#include "job_book.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"

#define MIB (UINT64_C(1) << 20)

static bool says(const struct text *text, const char *string)
{
	return strcmp(text_chars(text), string) == 0;
}

static void free_job(struct known_job *job)
{
	text_drop(job->alias);
	text_drop(job->id);
	text_drop(job->name);
	free(job);
}

static void free_step(struct known_step *step)
{
	text_drop(step->name);
	free(step->cpus.items);
	free(step);
}

static struct known_job *get_job(struct job_book *book, const struct job_match *match)
{
	for (size_t i = 0; i < book->jobs.count; i++) {
		struct known_job *job = book->jobs.items[i];

		if (job->kind == match->kind &&
		    says(match->is_alias ? job->alias : job->id, match->job))
			return job;
	}

	struct known_job *job = calloc(1, sizeof *job);
	if (!job)
		return NULL;
	job->kind = match->kind;
	if (text_update(match->is_alias ? &job->alias : &job->id, span_of(match->job)) == 0 &&
	    ARRAY_PUSH(&book->jobs, job))
		return job;
	free_job(job);
	return NULL;
}

static struct known_step *get_step(struct job_book *book, struct known_job *job, const char *name)
{
	for (size_t i = 0; i < book->steps.count; i++)
		if (book->steps.items[i]->job == job && says(book->steps.items[i]->name, name))
			return book->steps.items[i];

	struct known_step *step = calloc(1, sizeof *step);
	if (!step)
		return NULL;
	step->job = job;
	if ((!name[0] || text_update(&step->name, span_of(name)) == 0) &&
	    ARRAY_PUSH(&book->steps, step))
		return step;
	free_step(step);
	return NULL;
}

struct known_step *job_book_step(struct job_book *book, const struct job_match *match,
				 int64_t now_ns)
{
	struct known_job *job = get_job(book, match);
	struct known_step *step = job ? get_step(book, job, match->step) : NULL;

	known_step_mark(step, now_ns);
	return step;
}

int job_book_learn_id(struct known_job *job, const char *id)
{
	if (job->id)
		return 0;
	return text_update(&job->id, span_of(id)) < 0 ? -ENOMEM : 1;
}

/* A job that an array's element submits inherits its variables, and must not take its name. */
static int learn_name(const struct job_book *book, struct known_job *job, const int64_t *variables)
{
	char name[JOB_NAME_SIZE];

	if (job->name || variables[SLURM_ARRAY_JOB_ID] < 0 || variables[SLURM_ARRAY_TASK_ID] < 0)
		return 0;
	string_printf(name, sizeof name, "%jd_%jd", (intmax_t)variables[SLURM_ARRAY_JOB_ID],
		      (intmax_t)variables[SLURM_ARRAY_TASK_ID]);
	for (size_t i = 0; i < book->jobs.count; i++)
		if (says(book->jobs.items[i]->name, name) &&
		    !says(book->jobs.items[i]->id, job->id->chars))
			return 0;
	return text_update(&job->name, span_of(name)) < 0 ? -ENOMEM : 1;
}

int job_book_learn_variables(const struct job_book *book, struct known_step *step,
			     const struct slurm_variables *variables)
{
	const struct job_match told = job_match_variables(variables);

	if (told.kind != step->job->kind)
		return 0;

	const int has_new_id = job_book_learn_id(step->job, told.job);
	if (has_new_id < 0 || !says(step->job->id, told.job))
		return has_new_id;

	const int has_new_name = learn_name(book, step->job, variables->of);
	if (has_new_name >= 0 && !known_step_is_told(step)) {
		step->variables = *variables;
		step->has_variables = true;
	}
	return has_new_name ? has_new_name : has_new_id;
}

bool known_step_is_told(const struct known_step *step)
{
	return step->has_variables && step->variables.of[SLURM_CPUS_ON_NODE] > 0;
}

struct text *known_job_id(const struct known_job *job)
{
	return job->id ? job->id : job->alias;
}

struct text *known_job_name(const struct known_job *job)
{
	return job->name ? job->name : known_job_id(job);
}

static void raise_to(struct item *item, enum alloc_field field, uint64_t number)
{
	if (number > item->fields[field])
		item_set(item, field, number);
}

static uint64_t variable(const struct known_step *step, enum slurm_variable name)
{
	return step->has_variables ? (uint64_t)MAX(step->variables.of[name], 0) : 0;
}

void known_step_tell(const struct known_step *step, struct item *of_step, struct item *of_job)
{
	/* The extern step is not bound to the job's CPUs. */
	const uint64_t allowed = says(step->name, "extern") ? 0 : step->cpus.count;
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
	raise_to(of_job, ALLOC_MEM_LIMIT, job_bytes ? job_bytes : step->resident_limit);
}

void known_step_mark(struct known_step *step, int64_t now_ns)
{
	if (!step)
		return;
	step->needed_ns = now_ns;
	step->job->needed_ns = now_ns;
}

void job_book_sweep(struct job_book *book, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < book->steps.count; i++) {
		if (book->steps.items[i]->needed_ns < before_ns)
			free_step(book->steps.items[i]);
		else
			book->steps.items[kept++] = book->steps.items[i];
	}
	book->steps.count = kept;
	kept = 0;
	for (size_t i = 0; i < book->jobs.count; i++) {
		if (book->jobs.items[i]->needed_ns < before_ns)
			free_job(book->jobs.items[i]);
		else
			book->jobs.items[kept++] = book->jobs.items[i];
	}
	book->jobs.count = kept;
}

void job_book_free(struct job_book *book)
{
	job_book_sweep(book, INT64_MAX);
	free(book->jobs.items);
	free(book->steps.items);
}

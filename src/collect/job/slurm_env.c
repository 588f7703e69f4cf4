/* What Slurm has told a process about its job. These reads can hang, so they are the pool's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"

#define ENV_FILE_LIMIT ((size_t)2 << 20)

enum {
	TITLE_LIMIT = 4096,
};

struct env_read {
	struct process_work base;
	bool is_of_stepd;
	bool is_in_job;
	int64_t job_id; /* -1 unless it is sure */
	uint32_t name_hash;

	bool found_nothing;
	struct job_match match; /* by its title, or its variables */
	struct slurm_variables variables;
	uint64_t resident_limit;
	int_array cpus;
};

static struct env_read *env_read_of(struct work *work)
{
	return CONTAINER_OF(work, struct env_read, base.work);
}

static int read_file(const struct env_read *self, const char *name, size_t limit,
		     struct buffer *text)
{
	const int result = file_read(self->base.proc_fd, process_work_path(&self->base, name).text,
				     limit, text);

	if (result < 0 && result != -EFBIG)
		buffer_clear(text);
	return result == -EFBIG ? 0 : result;
}

/* Anyone may read `limits` and `status`, unlike the environment. False if it is worth another try.
 */
static bool read_allowance(struct env_read *self, struct buffer *text)
{
	struct span list;

	if (status_of_errno(read_file(self, "limits", ENV_FILE_LIMIT, text)) == STATUS_PENDING)
		return false;
	if (!limits_resident_set(buffer_span(text), &self->resident_limit))
		self->resident_limit = 0;
	if (status_of_errno(read_file(self, "status", ENV_FILE_LIMIT, text)) == STATUS_PENDING)
		return false;
	return !keyed_find(buffer_span(text), "Cpus_allowed_list", &list) ||
	       number_list_parse(list, HIGHEST_CPU, &self->cpus) != -ENOMEM;
}

static int read_variables(struct env_read *self, struct buffer *text)
{
	const int result = read_file(self, "environ", ENV_FILE_LIMIT, text);

	self->found_nothing = result == 0 && !text->length;
	self->variables = slurm_variables_parse(buffer_span(text), self->job_id);
	self->match = job_match_variables(&self->variables);
	if (text->length) /* it may hold secrets */
		explicit_bzero(text->bytes, text->length);
	if ((self->is_in_job || self->match.kind != JOB_NONE) && !read_allowance(self, text))
		return -ENOMEM;
	return result;
}

static int read_title(struct env_read *self, struct buffer *text)
{
	const int result = read_file(self, "cmdline", TITLE_LIMIT, text);

	self->match = job_match_title(buffer_span(text));
	self->found_nothing = self->match.kind == JOB_NONE;
	return result;
}

static void run_env_read(struct work *work)
{
	struct env_read *self = env_read_of(work);
	struct buffer text = { 0 };

	process_work_done(&self->base, self->is_of_stepd ? read_title(self, &text)
							 : read_variables(self, &text));
	buffer_free(&text);
}

static struct known_step *matched_step(struct jobs *jobs, const struct env_read *self)
{
	struct known_step *step =
		job_table_step(&jobs->table, &self->match, jobs->context.sample_ns);

	context_check(&jobs->context, step ? 0 : -ENOMEM);
	jobs->assigns_all = true;
	return step;
}

static void note_renaming(struct jobs *jobs, int result)
{
	jobs->assigns_all |= context_check(&jobs->context, result) > 0;
}

static struct known_step *slurm_step_of(const struct cgroup_set *set)
{
	return set && set->step && set->step->job->kind == JOB_SLURM ? set->step : NULL;
}

static void learn_title(struct jobs *jobs, struct job_membership *own, const struct env_read *self)
{
	struct known_step *of_cgroup = slurm_step_of(own->cgroup_set);

	if (self->match.kind == JOB_NONE)
		return;
	/* The title alone has the id of a job whose cgroup is named by SLUID. */
	own->inherited = of_cgroup && of_cgroup->job->key != of_cgroup->job->id
				 ? of_cgroup
				 : matched_step(jobs, self);
	jobs->assigns_all = true;
	if (own->inherited)
		note_renaming(jobs, job_table_learn_sure_id(own->inherited->job, self->match.job));
}

static void learn_allowance(struct jobs *jobs, struct known_step *step, const struct env_read *self)
{
	const size_t known = step->cpus.count;

	step->resident_limit = MAX(step->resident_limit, self->resident_limit);
	for (size_t i = 0; i < self->cpus.count; i++)
		if (!array_find(&self->cpus.items[i], step->cpus.items, known, sizeof(int),
				array_compare_ints) &&
		    !ARRAY_PUSH(&step->cpus, self->cpus.items[i]))
			context_check(&jobs->context, -ENOMEM);
	ARRAY_SORT(&step->cpus, array_compare_ints);
}

static void learn_variables(struct jobs *jobs, struct job_membership *own,
			    const struct env_read *self)
{
	struct known_step *step = slurm_step_of(own->cgroup_set);

	if (!step)
		step = own->inherited;
	if (!step && self->match.kind != JOB_NONE)
		step = own->declared = matched_step(jobs, self);
	if (!step)
		return;
	note_renaming(jobs, job_table_learn_variables(&jobs->table, step, &self->variables));
	learn_allowance(jobs, step, self);
}

static void finish_env_read(struct work *work, struct provider_context *context)
{
	struct jobs *jobs = jobs_of(context);
	struct env_read *self = env_read_of(work);
	struct proc_entry *proc = process_work_claim(&self->base, context);
	struct job_membership *own = proc ? membership_of(jobs, proc) : NULL;

	if (!own || status_of_errno(self->base.result) == STATUS_PENDING ||
	    self->name_hash != own->name_hash || own->is_supervisor ||
	    (!self->is_in_job && !self->is_of_stepd && own->inherited))
		return;
	(self->is_of_stepd ? learn_title : learn_variables)(jobs, own, self);
	own->has_read_env = !context_has_failed(context);
	own->found_nothing = self->found_nothing;
	jobs->cgroups.has_news = true;
}

static void destroy_env_read(struct work *work)
{
	free(env_read_of(work)->cpus.items);
	free(env_read_of(work));
}

static const struct work_ops env_read_ops = { run_env_read, finish_env_read, destroy_env_read,
					      false };

void slurm_env_read(struct jobs *jobs, struct proc_entry *proc)
{
	const struct job_membership *own = membership_of(jobs, proc);
	struct env_read *self = process_work_new(&jobs->context, proc, sizeof *self);

	if (!self)
		return;
	self->is_of_stepd = own->is_stepd;
	self->is_in_job = own->step != NULL;
	if (!own->step || !own->step->job->is_id_sure ||
	    !span_to_i64(span_of(own->step->job->id->chars), &self->job_id))
		self->job_id = -1;
	self->name_hash = own->name_hash;
	context_submit(&jobs->context, &self->base.work, &env_read_ops);
}

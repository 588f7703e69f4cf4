/* What Slurm has told a process about its job. These reads can hang, so they are the pool's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "process_job.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"

#define PROBE_FILE_LIMIT ((size_t)2 << 20)

enum {
	TITLE_LIMIT = 4096,
};

struct probe {
	struct process_job base;
	bool is_of_keeper;
	bool is_in_job;
	int64_t job_id; /* -1 unless it is sure */
	uint32_t name_hash;

	bool found_nothing;
	struct job_match match; /* by its title, or its variables */
	struct slurm_variables variables;
	uint64_t resident_limit;
	int_array cpus;
};

static struct probe *probe_of(struct job *job)
{
	return CONTAINER_OF(process_job_of(job), struct probe, base);
}

static int read_file(const struct probe *self, const char *name, size_t limit, struct buffer *text)
{
	const int result = file_read(self->base.proc_fd, process_job_path(&self->base, name).text,
				     limit, text);

	if (result < 0 && result != -EFBIG)
		buffer_clear(text);
	return result == -EFBIG ? 0 : result;
}

/* Anyone may read these two, unlike the environment. False if it is worth another try. */
static bool read_allowance(struct probe *self, struct buffer *text)
{
	struct span list;

	if (status_of_errno(read_file(self, "limits", PROBE_FILE_LIMIT, text)) == STATUS_PENDING)
		return false;
	if (!limits_resident_set(buffer_span(text), &self->resident_limit))
		self->resident_limit = 0;
	if (status_of_errno(read_file(self, "status", PROBE_FILE_LIMIT, text)) == STATUS_PENDING)
		return false;
	return !keyed_find(buffer_span(text), "Cpus_allowed_list", &list) ||
	       number_list_parse(list, HIGHEST_CPU, &self->cpus) != -ENOMEM;
}

static int read_variables(struct probe *self, struct buffer *text)
{
	const int result = read_file(self, "environ", PROBE_FILE_LIMIT, text);

	self->found_nothing = result == 0 && !text->length;
	self->variables = slurm_variables_parse(buffer_span(text), self->job_id);
	self->match = job_match_variables(&self->variables);
	if (text->length) /* it may hold secrets */
		explicit_bzero(text->bytes, text->length);
	if ((self->is_in_job || self->match.kind != JOB_NONE) && !read_allowance(self, text))
		return -ENOMEM;
	return result;
}

static int read_title(struct probe *self, struct buffer *text)
{
	const int result = read_file(self, "cmdline", TITLE_LIMIT, text);

	self->match = job_match_title(buffer_span(text));
	self->found_nothing = self->match.kind == JOB_NONE;
	return result;
}

static void run_probe(struct job *job)
{
	struct probe *self = probe_of(job);
	struct buffer text = { 0 };

	process_job_done(&self->base, self->is_of_keeper ? read_title(self, &text)
							 : read_variables(self, &text));
	buffer_free(&text);
}

static struct known_step *matched_step(struct collector *collector, const struct probe *self)
{
	struct known_step *step =
		job_book_step(&collector->jobs.book, &self->match, collector->sample_ns);

	collector_check(collector, step ? 0 : -ENOMEM);
	collector->jobs.judges_all = true;
	return step;
}

static void note_renaming(struct collector *collector, int result)
{
	collector->jobs.judges_all |= collector_check(collector, result) > 0;
}

static struct known_step *slurm_step_of(const struct place *place)
{
	return place && place->step && place->step->job->kind == JOB_SLURM ? place->step : NULL;
}

static void learn_title(struct collector *collector, struct affiliation *own,
			const struct probe *self)
{
	struct known_step *of_place = slurm_step_of(own->place);

	if (self->match.kind == JOB_NONE)
		return;
	/* The title alone has the id of a job whose cgroup is named by SLUID. */
	own->lineage = of_place && of_place->job->key != of_place->job->id
			       ? of_place
			       : matched_step(collector, self);
	collector->jobs.judges_all = true;
	if (own->lineage)
		note_renaming(collector,
			      job_book_learn_sure_id(own->lineage->job, self->match.job));
}

static void learn_allowance(struct collector *collector, struct known_step *step,
			    const struct probe *self)
{
	const size_t known = step->cpus.count;

	step->resident_limit = MAX(step->resident_limit, self->resident_limit);
	for (size_t i = 0; i < self->cpus.count; i++)
		if (!array_find(&self->cpus.items[i], step->cpus.items, known, sizeof(int),
				array_compare_ints) &&
		    !ARRAY_PUSH(&step->cpus, self->cpus.items[i]))
			collector_check(collector, -ENOMEM);
	ARRAY_SORT(&step->cpus, array_compare_ints);
}

static void learn_variables(struct collector *collector, struct affiliation *own,
			    const struct probe *self)
{
	struct known_step *step = slurm_step_of(own->place);

	if (!step)
		step = own->lineage;
	if (!step && self->match.kind != JOB_NONE)
		step = own->declared = matched_step(collector, self);
	if (!step)
		return;
	note_renaming(collector,
		      job_book_learn_variables(&collector->jobs.book, step, &self->variables));
	learn_allowance(collector, step, self);
}

static void finish_probe(struct job *job, struct collector *collector)
{
	struct probe *self = probe_of(job);
	struct watched *watched = process_job_claim(&self->base, collector);

	if (!watched || status_of_errno(self->base.result) == STATUS_PENDING ||
	    self->name_hash != watched->affiliation.name_hash ||
	    watched->affiliation.is_supervisor ||
	    (!self->is_in_job && !self->is_of_keeper && watched->affiliation.lineage))
		return;
	if (self->is_of_keeper)
		learn_title(collector, &watched->affiliation, self);
	else
		learn_variables(collector, &watched->affiliation, self);
	watched->affiliation.is_probed = !collector->failure;
	watched->affiliation.found_nothing = self->found_nothing;
	collector->jobs.folders.has_news = true;
}

static void destroy_probe(struct job *job)
{
	free(probe_of(job)->cpus.items);
	free(probe_of(job));
}

static const struct job_ops probe_ops = { run_probe, finish_probe, destroy_probe, false };

void job_probe_start(struct collector *collector, struct watched *watched)
{
	const struct affiliation *own = &watched->affiliation;
	struct process_job *job =
		process_job_new(collector, watched, &probe_ops, sizeof(struct probe));

	if (!job)
		return;

	struct probe *self = probe_of(&job->job);
	self->is_of_keeper = own->is_keeper;
	self->is_in_job = own->step != NULL;
	if (!own->step || !own->step->job->is_id_sure ||
	    !span_to_i64(span_of(own->step->job->id->chars), &self->job_id))
		self->job_id = -1;
	self->name_hash = own->name_hash;
	pool_submit(collector->pool, &job->job);
}

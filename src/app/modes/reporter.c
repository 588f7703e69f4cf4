#include "reporter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/setup/slurm_conf.h"
#include "proctop/base/clock.h"
#include "proctop/base/thread.h"
#include "proctop/remote/slurm_job.h"
#include "report_files.h"

/* A report on disk is at most a tenth of the run old, within these bounds. */
#define LEAST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define PAUSE_AFTER_NEWS_NS (100 * NS_PER_MS)
#define SLURM_TIMEOUT_NS (5 * NS_PER_S)
/* For how long a job is given to get from COMPLETING to its final state. */
#define COMPLETING_NS (15 * NS_PER_S)
#define LONGEST_ASKING_PAUSE_NS (60 * NS_PER_S)

enum {
	/* Without Slurm to ask, a job has ended once so many samples lack it. */
	ABSENT_SAMPLES = 2
};

/* slurm.conf is often on a network file system, and the controller may be slow. */
struct slurm_inquiry {
	struct async_call call;
	char job[72]; /* empty where only the site's rules are wanted */
	struct site_rules site;
	struct job_record record;
};

struct reporter {
	struct app *app;
	struct account *account;
	struct account_context context;
	struct report_files files;
	char command_line[400];

	int64_t began_ns;
	int64_t written_ns; /* 0 until the first report */
	uint64_t written_news;

	struct slurm_inquiry *inquiry; /* that is under way */
	int64_t asked_ns;	       /* 0 until the first */
	int64_t idle_since_ns;
	int64_t completing_since_ns;
	unsigned idle_samples;
};

/* Without a slurm.conf, Slurm's tools would look for a controller on the network. */
static void inquire(struct async_call *call)
{
	struct slurm_inquiry *inquiry = CONTAINER_OF(call, struct slurm_inquiry, call);

	inquiry->site = slurm_conf_find_rules();
	if (inquiry->job[0] && slurm_conf_path())
		inquiry->record = slurm_job_ask(inquiry->job, SLURM_TIMEOUT_NS);
}

static void free_inquiry(struct async_call *call)
{
	free(CONTAINER_OF(call, struct slurm_inquiry, call));
}

/* Of a step's many tasks only the first asks, to spare the controller. */
static const char *job_to_ask_about(const struct reporter *reporter)
{
	const char *own = getenv("SLURM_JOB_ID");

	if (reporter->app->settings->root[0])
		return NULL;
	if (!reporter->context.usage)
		return account_slurm_job(reporter->account);
	return own && !reporter->context.place.rank ? own : "";
}

static void start_inquiry(struct reporter *reporter)
{
	const char *job = job_to_ask_about(reporter);

	if (reporter->inquiry || !job ||
	    !(reporter->inquiry = calloc(1, sizeof *reporter->inquiry)))
		return;
	reporter->asked_ns = clock_now_ns();
	reporter->inquiry->call = (struct async_call){ .run = inquire, .destroy = free_inquiry };
	span_copy(span_of(job), reporter->inquiry->job, sizeof reporter->inquiry->job);
	if (async_call_start(&reporter->inquiry->call) < 0)
		reporter->inquiry = NULL;
}

/* A recording may be of another cluster, whose job had the same number. */
static void collect_inquiry(struct reporter *reporter, int64_t patience_ns)
{
	struct slurm_inquiry *inquiry = reporter->inquiry;

	if (!inquiry || !async_call_await(&inquiry->call, patience_ns))
		return;

	const bool matches = reporter->context.usage
				     ? inquiry->record.is_known
				     : account_matches_record(reporter->account, &inquiry->record);
	/* Where Slurm has forgotten a job that has no process, it does not run on. */
	if (matches || reporter->idle_samples)
		reporter->context.record = matches ? inquiry->record : (struct job_record){ 0 };
	if (matches || !reporter->app->replay)
		reporter->context.site = inquiry->site;
	async_call_drop(&inquiry->call);
	reporter->inquiry = NULL;
}

static void ask_slurm(struct reporter *reporter)
{
	const int64_t asked_ns = reporter->asked_ns;

	/* An answer that was under way may be from before the end. */
	collect_inquiry(reporter, 2 * SLURM_TIMEOUT_NS);
	start_inquiry(reporter);
	if (reporter->asked_ns != asked_ns)
		collect_inquiry(reporter, 2 * SLURM_TIMEOUT_NS);
}

static void join_words(char *const *words, char *out, size_t size)
{
	char line[1024] = "";

	for (char *const *word = words; *word; word++)
		string_append(line, sizeof line, "%s%s", word == words ? "" : " ", *word);
	utf8_clean(span_of(line), out, size);
}

int reporter_open(struct app *app, const struct spec *spec, const struct usage *usage,
		  struct task_place place, struct reporter **reporter)
{
	struct reporter *self = *reporter = calloc(1, sizeof *self);

	if (!self || !(self->account = account_new(spec, usage)))
		return error_set(&app->error, "out of memory");
	self->app = app;
	self->began_ns = clock_now_ns();
	self->context = (struct account_context){ .command_line = self->command_line,
						  .usage = usage,
						  .place = place };
	if (usage)
		join_words(app->settings->command, self->command_line, sizeof self->command_line);
	return report_files_open(&self->files, app->settings, place, &app->error);
}

void reporter_show_profile(struct reporter *reporter, const struct account_profile *digest)
{
	reporter->context.profile = digest;
}

static int write_report(struct reporter *reporter, const struct account_context *context)
{
	struct account_result result;
	int failure = account_conclude(reporter->account, context, &result);

	if (failure == 0)
		failure = report_files_add(&reporter->files, &result, !context->is_interim);
	account_result_free(&result);
	return failure;
}

static int write_interim(struct reporter *reporter)
{
	struct account_context context = reporter->context;

	context.is_interim = true;
	return write_report(reporter, &context);
}

static bool is_due(struct reporter *reporter)
{
	const int64_t now_ns = clock_now_ns();
	const int64_t pause_ns = account_news(reporter->account) != reporter->written_news
					 ? PAUSE_AFTER_NEWS_NS
					 : CLAMP((now_ns - reporter->began_ns) / 10, LEAST_PAUSE_NS,
						 LONGEST_PAUSE_NS);

	/* A tenth sooner, or a sample that comes on the dot would miss every second turn. */
	return now_ns - reporter->written_ns >= pause_ns - pause_ns / 10 &&
	       !report_files_are_behind(&reporter->files);
}

/* Jobs and chosen PIDs come to an end, and there is nothing to report until one is seen. */
static bool follows_work(const struct reporter *reporter)
{
	const struct selection *selection = &reporter->app->settings->spec.selection;

	return !reporter->context.usage && (selection->job_list || selection->pids.count);
}

int reporter_observe(struct reporter *reporter, const struct query *query)
{
	const int result = account_observe(reporter->account, query);

	if (result < 0 || query->interval.is_past ||
	    (follows_work(reporter) && !account_has_seen_processes(reporter->account)))
		return result;
	if (!reporter->asked_ns)
		start_inquiry(reporter);
	collect_inquiry(reporter, 0);
	if (!job_to_ask_about(reporter)) /* a second job has joined the first */
		reporter->context.record = (struct job_record){ 0 };
	if (!is_due(reporter))
		return 0;
	reporter->written_ns = clock_now_ns();
	reporter->written_news = account_news(reporter->account);

	return write_interim(reporter);
}

static bool has_sampled_process(const struct query *query)
{
	for (size_t i = 0; i < query->table.listed.count; i++)
		if (task_has_memory(query->table.listed.items[i].task))
			return true;
	return false;
}

/* Between its steps a job can have no process on a node, so only Slurm can say that it is over. */
bool reporter_sees_end(struct reporter *reporter, const struct query *query)
{
	const struct job_record *record = &reporter->context.record;
	/* A node that is out of reach may still have them, unless it was reached through the job.
	 */
	const bool may_run = account_has_processes(reporter->account) &&
			     !reporter->app->settings->nodes.are_of_job;
	const int64_t now_ns = clock_now_ns();

	if (!follows_work(reporter) || has_sampled_process(query)) {
		reporter->idle_samples = 0;
		return false;
	}
	if (!reporter->idle_samples++)
		reporter->idle_since_ns = now_ns;
	if (reporter->idle_samples == 1 ||
	    now_ns - reporter->asked_ns >= CLAMP((now_ns - reporter->idle_since_ns) / 4,
						 NS_PER_S / 2, LONGEST_ASKING_PAUSE_NS))
		ask_slurm(reporter);
	if (!record->is_known || job_record_is(record, "PENDING")) /* it has been requeued */
		return !may_run && reporter->idle_samples >= ABSENT_SAMPLES;
	if (!job_record_is(record, "COMPLETING"))
		return job_record_has_ended(record);
	if (!reporter->completing_since_ns)
		reporter->completing_since_ns = now_ns;
	return now_ns - reporter->completing_since_ns >= COMPLETING_NS;
}

bool reporter_has_subject(struct reporter *reporter)
{
	if (!follows_work(reporter) || account_has_seen_processes(reporter->account))
		return true;
	if (reporter->app->replay)
		ask_slurm(reporter);
	return reporter->context.record.is_known;
}

int reporter_finish(struct reporter *reporter, struct account_context context)
{
	struct app *app = reporter->app;

	reporter->context.outcome = context.outcome;
	reporter->context.verdict = context.verdict;
	reporter->context.node_need = context.node_need;
	/* Slurm has nothing to add about a command that has succeeded, or a job that it has closed.
	 */
	if (reporter->asked_ns && ((context.outcome && !context.outcome->status) ||
				   job_record_has_ended(&reporter->context.record))) {
		collect_inquiry(reporter, SLURM_TIMEOUT_NS);
	} else {
		/* After Slurm's SIGTERM, its SIGKILL may come sooner than its answer. */
		if (!app->replay)
			write_interim(reporter);
		ask_slurm(reporter);
	}
	if (write_report(reporter, &reporter->context) < 0)
		return error_set(&app->error, "cannot write the report: out of memory");
	return report_files_close(&reporter->files, &app->error);
}

void reporter_close(struct reporter *reporter)
{
	struct error ignored;

	if (!reporter)
		return;
	report_files_close(&reporter->files, &ignored);
	if (reporter->inquiry)
		async_call_drop(&reporter->inquiry->call);
	account_free(reporter->account);
	free(reporter);
}

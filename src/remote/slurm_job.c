#include "proctop/remote/slurm_job.h"

#include <sys/wait.h>

#include "answer.h"
#include "proctop/base/array.h"
#include "proctop/base/clock.h"

/* Slurm prints no limit as a year. */
#define NO_TIME_LIMIT_S (365 * 86400)

/* The same fields from both. sacct lacks the CPUs for each task, so a word stands in their place.
 */
static const char squeue_format[] =
	"--Format=JobID:|,JobArrayID:|,State:|,Reason:|,exit_code:|,StartTime:|,EndTime:|,"
	"TimeLimit:|,NumNodes:|,NumTasks:|,cpus-per-task:|,UserID:|,Name:";
static const char sacct_format[] = "--format=JobIDRaw,JobID,State,Reason,ExitCode,Start,End,"
				   "Timelimit,NNodes,NTasks,State,UID,JobName";

/* 0 for "N/A", "Unknown" and the like. */
static uint32_t number_of(struct span text)
{
	uint64_t number;

	return span_to_u64(span_trim(text), &number) && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static uint32_t take_number(struct span *line)
{
	return number_of(span_cut(line, '|'));
}

/* "1:00", "12:00:00" or "2-00:00:00". */
static int64_t time_limit_of(struct span text)
{
	const int64_t days = span_has(text, '-') ? number_of(span_cut(&text, '-')) : 0;
	int64_t limit_s = 0;

	for (int part = 0; part < 3 && text.length; part++)
		limit_s = limit_s * 60 + number_of(span_cut(&text, ':'));
	limit_s += days * 86400;
	return limit_s < NO_TIME_LIMIT_S ? limit_s : 0;
}

/* sacct prints "status:signal", and squeue what wait() gave. */
static void take_exit(struct job_record *record, struct span text)
{
	if (span_has(text, ':')) {
		record->exit_status = (int)(number_of(span_cut(&text, ':')) & 0xFF);
		record->exit_signal = (int)(number_of(text) & 0x7F);
		return;
	}

	const int status = (int)(number_of(text) & 0xFFFF);
	record->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	record->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static struct job_record record_of(struct span line)
{
	struct job_record record = { .is_known = true };
	struct span state = span_cut(&line, '|'); /* "CANCELLED by 1000" */

	utf8_clean(span_word(&state), record.state, sizeof record.state);
	utf8_clean(span_cut(&line, '|'), record.reason, sizeof record.reason);
	take_exit(&record, span_cut(&line, '|'));
	record.start_wall_ns = take_number(&line) * NS_PER_S;
	record.end_wall_ns = take_number(&line) * NS_PER_S;
	record.time_limit_s = time_limit_of(span_cut(&line, '|'));
	record.nodes = take_number(&line);
	record.tasks = take_number(&line);
	record.cpus_per_task = take_number(&line);
	record.uid = take_number(&line);
	utf8_clean(line, record.name, sizeof record.name);
	return record;
}

/* An array's number lists all its elements. */
struct job_record slurm_job_parse(struct span lines, const char *id)
{
	while (lines.length) {
		struct span line = span_cut(&lines, '\n');
		const struct span number = span_cut(&line, '|');
		const struct span name = span_cut(&line, '|');

		if (line.length && (span_is(number, id) || span_is(name, id)))
			return record_of(line);
	}
	return (struct job_record){ 0 };
}

struct job_record slurm_job_ask(const char *id, int64_t timeout_ns)
{
	const char *const tools[][10] = {
		{ "env", "SLURM_TIME_FORMAT=%s", "squeue", "--noheader", "--all", "--states=all",
		  squeue_format, "--jobs", id, NULL },
		{ "env", "SLURM_TIME_FORMAT=%s", "sacct", "--noheader", "--parsable2",
		  "--allocations", sacct_format, "--jobs", id, NULL },
	};
	struct job_record record = { 0 };
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tools) && result == 0 && !record.is_known; i++) {
		struct answer answer = { 0 };

		result = answer_get(tools[i], timeout_ns, &answer);
		if (result == 0 && !answer.wait_status)
			record = slurm_job_parse(buffer_span(&answer.lines), id);
		buffer_free(&answer.lines);
	}
	return record;
}

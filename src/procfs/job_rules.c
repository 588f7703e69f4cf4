#include "proctop/procfs/job_rules.h"

#include <limits.h>
#include <string.h>

#include "proctop/base/buffer.h"

enum {
	LEAST_HEX_DIGITS = 12,
};

enum rule_flag {
	RULE_ALIAS = 1,
	RULE_DASHES = 2, /* systemd has made underscores of the name's dashes */
	RULE_SUBJOB = 4, /* ".1" follows the id of a plain job, and ".5" that of subjob [4] */
};

/*
 * A pattern starts and ends with a folder's name. It takes the name from between its parentheses.
 * Within one folder, "*" is any text, "~" any byte, "#" a number, "$" a long hexadecimal one, and
 * "%" all up to the next point. Patterns for the step and the supervisor start in the job's last
 * folder.
 */
struct cgroup_rule {
	enum job_kind kind;
	unsigned flags;
	const char *job;
	const char *steps[2];
	const char *supervisor;
};

#define CONMON "*/crio-conmon-*"

/* The first that applies wins: a job in a container, or the other way round, is a job. */
/* clang-format off */
static const struct cgroup_rule rules[] = {
	{ JOB_SLURM, .job = "*slurmstepd*.scope/job_(#)",
	  .steps = { "*/step_(*)/user", "*/step_(*)" }, .supervisor = "*/step_*/slurm" },
	{ JOB_SLURM, RULE_ALIAS, .job = "*slurmstepd*.scope/(s~~~~~~~~~~~~~)",
	  .steps = { "*/step_(*)/user", "*/step_(*)" }, .supervisor = "*/step_*/slurm" },
	{ JOB_SLURM, .job = "uid_#/job_(#)", .steps = { "*/step_(*)" } },
	{ JOB_PBS, .job = "*.service/jobid/(#%)*" },
	{ JOB_PBS, RULE_SUBJOB, .job = "*pbs*.service/jobs/(#%)*" },
	{ JOB_PBS, .job = "pbspro/(#%)*" },
	{ JOB_PBS, .job = "pbspro-(#%)*.slice" },
	{ JOB_TORQUE, .job = "torque/(#%)*" },
	{ JOB_LSF, .job = "lsf/*/job.(#%).*" },
	{ JOB_HTCONDOR, .job = "htcondor*/*(slot#*)@*" },
	{ JOB_HTCONDOR, .job = "htcondor*/*(slot#%)*" },
	{ JOB_GRIDENGINE, .job = "*-jobs.slice/*.(#).#.scope" },
	{ JOB_FLUX, .job = "imp-shell-#-(*).service" },
	{ JOB_FLUX, .job = "user@#.service/shell-#-(*).service" },
	{ JOB_KUBERNETES, .job = "kubepods/pod(*)", .steps = { "*/*($)*" }, .supervisor = CONMON },
	{ JOB_KUBERNETES, .job = "kubepods/*/pod(*)", .steps = { "*/*($)*" }, .supervisor = CONMON },
	{ JOB_KUBERNETES, RULE_DASHES, .job = "*kubepods*-pod(%).slice",
	  .steps = { "*/*($)*" }, .supervisor = CONMON },
	{ JOB_KUBERNETES, RULE_DASHES, .job = "*kubepods*-pod(%).slice:*", .steps = { "*:($)" } },
	{ JOB_DOCKER, .job = "docker/($)" },
	{ JOB_DOCKER, .job = "docker-($).scope" },
	{ JOB_DOCKER, .job = "*.slice:docker:($)" },
	{ JOB_PODMAN, .job = "libpod-($)*" },
	{ JOB_PODMAN, .job = "libpod-payload-($)" },
};
/* clang-format on */

/* A pattern on its way along a path. */
struct attempt {
	const char *pattern;
	const char *at;
	const char *name;
	const char *name_end;
};

static bool is_in_class(char symbol, char byte)
{
	if (symbol == '%')
		return byte != '.' && byte != '/';
	return (byte >= '0' && byte <= '9') || (symbol == '$' && byte >= 'a' && byte <= 'f');
}

/* Takes one symbol other than "*". */
static bool advance(struct attempt *attempt, const char *end)
{
	const char symbol = *attempt->pattern++;
	const char *start = attempt->at;

	if (symbol == '(' || symbol == ')') {
		*(symbol == '(' ? &attempt->name : &attempt->name_end) = start;
		return true;
	}
	if (!strchr("#$%", symbol)) {
		attempt->at += start < end;
		return start < end && (symbol == '~' ? *start != '/' : *start == symbol);
	}
	while (attempt->at < end && is_in_class(symbol, *attempt->at))
		attempt->at++;
	return symbol == '%' || attempt->at - start >= (symbol == '$' ? LEAST_HEX_DIGITS : 1);
}

/* After a mismatch the last "*" takes one byte more, as long as it stays in its folder. */
static bool follow(struct attempt *attempt, const char *end)
{
	struct attempt star = { 0 };

	for (;;) {
		if (*attempt->pattern == '*') {
			attempt->pattern++;
			star = *attempt;
		} else if (!*attempt->pattern && (attempt->at == end || *attempt->at == '/')) {
			return true;
		} else if (!*attempt->pattern || !advance(attempt, end)) {
			if (!star.at || star.at == end || *star.at == '/')
				return false;
			star.at++;
			*attempt = star;
		}
	}
}

/* systemd writes "[" as "\x5b". */
static bool copy_name(const struct attempt *attempt, unsigned flags, char out[JOB_NAME_SIZE])
{
	struct span rest = { attempt->name, (size_t)(attempt->name_end - attempt->name) };
	size_t length = 0;

	while (rest.at && rest.length && length < JOB_NAME_SIZE - 1) {
		uint64_t byte = (unsigned char)rest.at[0];
		const bool is_escape = rest.length >= 4 && rest.at[0] == '\\' &&
				       rest.at[1] == 'x' &&
				       span_to_hex((struct span){ rest.at + 2, 2 }, &byte);
		const size_t taken = is_escape ? 4 : 1;

		if (byte <= ' ' || byte > '~')
			break;
		out[length++] = (char)(byte == '_' && flags & RULE_DASHES ? '-' : byte);
		rest = span_after(rest, taken);
	}
	out[rest.length ? 0 : length] = '\0';
	return out[0];
}

static void match_step(const struct cgroup_rule *rule, struct span path, struct job_match *match)
{
	const char *slash = memrchr(path.at, '/', match->job_length);
	const char *end = path.at + path.length;

	match->is_supervisor =
		rule->supervisor &&
		follow(&(struct attempt){ .pattern = rule->supervisor, .at = slash + 1 }, end);
	for (size_t i = 0; i < ARRAY_SIZE(rule->steps) && rule->steps[i]; i++) {
		struct attempt attempt = { .pattern = rule->steps[i], .at = slash + 1 };

		if (follow(&attempt, end) && copy_name(&attempt, 0, match->step)) {
			match->step_length = (size_t)(attempt.at - path.at);
			match->rank++;
			return;
		}
	}
}

static void add_subjob(const struct attempt *attempt, char job[JOB_NAME_SIZE])
{
	struct span suffix = { attempt->name_end, (size_t)(attempt->at - attempt->name_end) };
	uint64_t number;

	if (span_strip_prefix(&suffix, ".") && span_to_u64(suffix, &number) && number > 1 &&
	    !strchr(job, '['))
		string_append(job, JOB_NAME_SIZE, "[%ju]", (uintmax_t)(number - 1));
}

static bool match_rule(const struct cgroup_rule *rule, struct span path, struct job_match *match)
{
	for (size_t i = 0; i < path.length; i++) {
		struct attempt attempt = { .pattern = rule->job, .at = path.at + i + 1 };

		if (path.at[i] != '/' || !follow(&attempt, path.at + path.length) ||
		    !copy_name(&attempt, rule->flags, match->job))
			continue;
		if (rule->flags & RULE_SUBJOB)
			add_subjob(&attempt, match->job);
		match->kind = rule->kind;
		match->rank = 2 * (int)(rules + ARRAY_SIZE(rules) - rule);
		match->is_alias = rule->flags & RULE_ALIAS;
		match->job_length = (size_t)(attempt.at - path.at);
		match_step(rule, path, match);
		return true;
	}
	return false;
}

struct job_match job_match_cgroup(struct span path)
{
	struct job_match match = { .kind = JOB_NONE };

	path.length = MIN(path.length, PATH_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(rules) && !match_rule(&rules[i], path, &match); i++)
		continue;
	return match;
}

struct job_match job_match_title(struct span title)
{
	struct job_match match = { .kind = JOB_NONE };
	uint64_t job;

	if (!span_strip_prefix(&title, "slurmstepd: [") || !span_has(title, ']'))
		return match;

	struct span inside = span_cut(&title, ']');
	struct span step = span_word(&inside);
	if (!span_to_u64(span_cut(&step, '.'), &job))
		return match;
	match.kind = JOB_SLURM;
	match.is_supervisor = true;
	string_printf(match.job, sizeof match.job, "%ju", (uintmax_t)job);
	if (step.length)
		copy_name(&(struct attempt){ .name = step.at, .name_end = step.at + step.length },
			  0, match.step);
	return match;
}

#include "launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Sh, csh and fish agree on what is in single quotes, but for these three characters. */
static void add_quoted(struct buffer *out, const char *text)
{
	buffer_add(out, "'");
	for (; *text; text++) {
		if (strchr("'\\!", *text))
			buffer_printf(out, "'\\%c'", *text);
		else
			buffer_repeat(out, *text, 1);
	}
	buffer_add(out, "'");
}

static void add_call(struct buffer *out, const char *path, const struct remote_options *options)
{
	struct span rest = span_of(path);

	buffer_add(out, span_strip_prefix(&rest, "~/") ? "exec \"$HOME\"/" : "exec ");
	add_quoted(out, rest.at);
	buffer_add(out, options->has_no_counters ? " --agent --no-counters" : " --agent");
}

/*
 * A login by ssh often lacks the PATH that found us, while the nodes share our folder. But on a
 * node that path may be a stranger's, so it is taken only if the file is the user's own.
 */
static void write_agent_script(struct buffer *out, const struct remote_options *options)
{
	if (options->program[0]) {
		add_call(out, options->program, options);
		return;
	}
	if (options->own_path[0]) {
		buffer_add(out, "command -v proctop >/dev/null || { test -h ");
		add_quoted(out, options->own_path);
		buffer_add(out, " || { test -O ");
		add_quoted(out, options->own_path);
		buffer_add(out, " && ");
		add_call(out, options->own_path, options);
		buffer_add(out, "; }; }; ");
	}
	add_call(out, "proctop", options);
}

/* Another program would not know ssh's options, so it gets the host and the command alone. */
static void write_local_script(struct buffer *out, const char *command)
{
	struct span rest = span_of(command[0] ? command : "ssh");
	struct span program = span_word(&rest);
	const bool is_ssh = span_is(program, "ssh") || span_strip_suffix(&program, "/ssh");

	buffer_printf(out, "exec %s%s \"$@\"", command[0] ? command : "ssh",
		      is_ssh ? " -T -x -o BatchMode=yes -o ClearAllForwardings=yes --" : "");
}

static bool is_passed_on(const char *variable)
{
	static const char *const kept[] = { "SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTERS=" };
	static const char *const dropped[] = { "SLURM_",      "SRUN_",	  "SQUEUE_",
					       "SSH_ASKPASS", "DISPLAY=", "WAYLAND_DISPLAY=" };
	struct span text = span_of(variable);

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (span_strip_prefix(&text, kept[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		if (span_strip_prefix(&text, dropped[i]))
			return false;
	return true;
}

const char **launcher_environment(void)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;

	const char **kept = (const char **)calloc(count + 1, sizeof *kept);
	for (size_t i = 0, length = 0; kept && i < count; i++)
		if (is_passed_on(environ[i]))
			kept[length++] = environ[i];
	return kept;
}

int launcher_init(struct launcher *launcher, const struct remote_options *options)
{
	*launcher = (struct launcher){ .environment = launcher_environment() };
	write_local_script(&launcher->local, options->ssh);
	write_agent_script(&launcher->agent, options);
	buffer_add(&launcher->remote, "exec /bin/sh -c ");
	add_quoted(&launcher->remote, buffer_string(&launcher->agent));
	return !launcher->environment || launcher->local.failed || launcher->agent.failed ||
			       launcher->remote.failed
		       ? -ENOMEM
		       : 0;
}

void launcher_free(struct launcher *launcher)
{
	buffer_free(&launcher->local);
	buffer_free(&launcher->agent);
	buffer_free(&launcher->remote);
	free((void *)launcher->environment);
}

/* It ends with its agent, once our pipe closes; a signal would log the step as cancelled. */
static int start_srun(struct launcher *launcher, const struct target *target, struct child *child)
{
	char job[32];
	char node[sizeof target->name + 16];
	const char *const argv[] = {
		"srun",
		"--overlap",
		string_printf(job, sizeof job, "--jobid=%llu", (unsigned long long)target->job),
		string_printf(node, sizeof node, "--nodelist=%s", target->name),
		"--nodes=1",
		"--ntasks=1",
		"--unbuffered",
		"--quiet",
		"--immediate=30",
		"--job-name=proctop",
		"--mpi=none",
		"--gres=none",
		"--cpu-bind=none",
		"--chdir=/",
		"/bin/sh",
		"-c",
		buffer_string(&launcher->agent),
		NULL,
	};

	return child_start(child, argv, launcher->environment, false);
}

int launcher_start(struct launcher *launcher, const struct target *target, struct child *child)
{
	const char *const argv[] = { "/bin/sh",
				     "-c",
				     buffer_string(&launcher->local),
				     LAUNCHER_SHELL_NAME,
				     target->name,
				     buffer_string(&launcher->remote),
				     NULL };

	if (target->job)
		return start_srun(launcher, target, child);
	return child_start(child, argv, launcher->environment, true);
}

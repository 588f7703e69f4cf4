#include "launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/model/hosts.h"
#include "proctop/remote/agent.h"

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

/*
 * The task outlasts an agent that fails or is not there, so that another try takes no new step.
 * Meanwhile it drains the input that it shares with the others. Its name keeps it out of the job.
 */
static void write_task_script(struct buffer *out, const char *agent_script)
{
	buffer_printf(out,
		      "exec 2>/dev/null; printf " AGENT_NAME " >/proc/$$/comm; "
		      "export " AGENT_TASK_VARIABLE "=$SLURM_PROCID; "
		      "echo \"" LAUNCHER_NODE_LEAD "$SLURMD_NODENAME\"; "
		      "while read -r order; do "
		      "test \"$order\" = \"" LAUNCHER_START_WORD " $SLURM_PROCID\" || continue; "
		      "(exec 2>&1; %s); status=$?; "
		      "echo; echo \"" LAUNCHER_EXIT_LEAD "$status\"; "
		      "test $status != 0 || exit 0; done",
		      agent_script);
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
	write_task_script(&launcher->task, buffer_string(&launcher->agent));
	return !launcher->environment || launcher->task.failed || launcher->local.failed ||
			       launcher->agent.failed || launcher->remote.failed
		       ? -ENOMEM
		       : 0;
}

void launcher_free(struct launcher *launcher)
{
	buffer_free(&launcher->local);
	buffer_free(&launcher->agent);
	buffer_free(&launcher->remote);
	buffer_free(&launcher->task);
	free((void *)launcher->environment);
}

/*
 * Once we have gone, srun gets a while to end with its tasks, as a signal would log the step as
 * cancelled; but it would wait for ever for a node that hangs. Without SLURM_PTY_PORT, it kills all
 * tasks when the connection to one node is reset.
 */
static const char srun_script[] =
	"{ SLURM_PTY_PORT=0 srun \"$@\" <&3 & } 3<&0; srun=$!; "
	"trap 'trap - TERM; { sleep 5; kill 0; } & wait $srun; kill 0' TERM; wait $srun";

int launcher_start_step(struct launcher *launcher, const struct remote_target *target,
			const char *nodes, size_t count, struct child *child)
{
	char job[32];
	char group[32];
	char number[24];

	string_printf(job, sizeof job, "--jobid=%ju",
		      (uintmax_t)(target->leader ? target->leader : target->job));
	string_printf(group, sizeof group, "--het-group=%u", target->het_group);

	const char *const argv[] = {
		"/bin/sh",
		"-c",
		srun_script,
		"proctop -A",
		job,
		target->leader ? group : job, /* srun takes an option twice */
		"--overlap",
		"--nodelist",
		nodes,
		"--nodes",
		string_printf(number, sizeof number, "%zu", count),
		"--ntasks",
		number,
		"--no-kill",
		"--kill-on-bad-exit=0",
		"--wait=0",
		"--label",
		"--quiet",
		"--immediate=30",
		"--job-name=proctop",
		"--mpi=none",
		"--gres=none",
		"--cpu-bind=none",
		"--chdir=/",
		"/bin/sh",
		"-c",
		buffer_string(&launcher->task),
		NULL,
	};

	return child_start(child, argv, launcher->environment);
}

int launcher_start_ssh(struct launcher *launcher, const struct remote_target *target,
		       struct child *child)
{
	const char *const argv[] = { "/bin/sh",
				     "-c",
				     buffer_string(&launcher->local),
				     LAUNCHER_SHELL_NAME,
				     target->name,
				     buffer_string(&launcher->remote),
				     NULL };

	return child_start(child, argv, launcher->environment);
}

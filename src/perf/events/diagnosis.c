#include "diagnosis.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "proctop/base/file.h"

#include "machine.h"

enum {
	CAPABILITY_SYS_PTRACE = 19,
	CAPABILITY_SYS_ADMIN = 21,
	CAPABILITY_PERFMON = 38,
	/* The highest kernel.perf_event_paranoid that allows each. */
	PARANOID_FOR_CPU = 0,
	PARANOID_FOR_KERNEL = 1,
	PARANOID_FOR_TASK = 2,
};

/* From /proc/PID/status. */
struct credentials {
	int64_t uid; /* the real one, or -1 */
	uint64_t capabilities;
	bool has_seccomp;
};

static struct credentials read_credentials(const char *path)
{
	struct credentials credentials = { .uid = -1 };
	struct line_reader reader;
	struct span line;

	if (line_reader_open(&reader, AT_FDCWD, path) < 0)
		return credentials;
	while (line_reader_next(&reader, &line) > 0) {
		const struct span key = span_word(&line);
		const struct span value = span_word(&line);

		if (span_is(key, "Uid:"))
			(void)span_to_i64(value, &credentials.uid);
		else if (span_is(key, "CapEff:"))
			(void)span_to_hex(value, &credentials.capabilities);
		else if (span_is(key, "Seccomp:"))
			credentials.has_seccomp = !span_is(value, "0");
	}
	line_reader_close(&reader);
	return credentials;
}

/* Capabilities in any other user namespace mean nothing to perf. */
static bool in_first_user_namespace(const struct perf_host *host)
{
	const struct path path = host_path(host, "/proc/self/uid_map");
	char map[128];
	uint64_t range[3];

	if (file_read_value(AT_FDCWD, path.text, map, sizeof map) == -ENOENT)
		return true;
	struct span rest = span_of(map);
	return span_numbers(&rest, range, 3) == 3 && range[2] == UINT32_MAX;
}

/* The kernel rejects unknown flags before all else, so any other answer is not the kernel's. */
static enum refusal find_barrier(const struct perf_host *host, bool has_seccomp, bool has_paranoid)
{
	const struct perf_event_attr attr = { .size = sizeof attr };
	const int result = host_try_open(host, &attr, target_call(target_self(0), ULONG_MAX));

	if (result == 0 || result == -EINVAL)
		return REFUSAL_NONE;
	if (has_seccomp && (has_paranoid || result != -ENOSYS))
		return REFUSAL_SECCOMP;
	return error_is_denial(result) ? REFUSAL_POLICY : REFUSAL_NO_PERF;
}

/*
 * Debian's level 3 and Ubuntu's 4 refuse every call without CAP_SYS_ADMIN. Other kernels take such
 * a level for 2, so only trying tells.
 */
static bool refuses_every_call(const struct perf_host *host)
{
	const struct perf_event_attr attr = { .size = sizeof attr,
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_EMULATION_FAULTS,
					      .disabled = true,
					      .exclude_kernel = true,
					      .exclude_hv = true };

	return host_try_open(host, &attr, target_call(target_self(TARGET_ANY_CPU), 0)) == -EACCES;
}

/* It came with Linux 5.8, and some older kernels have it too. */
static bool knows_perfmon(const struct perf_host *host)
{
	const struct path path = host_path(host, "/proc/sys/kernel/cap_last_cap");
	int64_t last;

	return file_read_number(AT_FDCWD, path.text, &last) < 0 || last >= CAPABILITY_PERFMON;
}

struct perf_privileges privileges_read(const struct perf_host *host)
{
	const struct path status = host_path(host, "/proc/self/status");
	const struct path setting = host_path(host, "/proc/sys/kernel/perf_event_paranoid");
	const struct credentials own = read_credentials(status.text);
	const uint64_t held = in_first_user_namespace(host) ? own.capabilities : 0;
	int64_t paranoid = PARANOID_FOR_TASK;
	const bool has_paranoid = file_read_number(AT_FDCWD, setting.text, &paranoid) == 0;
	const bool has_perfmon = held >> CAPABILITY_PERFMON & 1;
	const bool needs_admin =
		!knows_perfmon(host) || (paranoid > PARANOID_FOR_TASK && refuses_every_call(host));

	return (struct perf_privileges){
		.has_paranoid = has_paranoid,
		.paranoid = (int)paranoid,
		.uid = own.uid,
		.has_perfmon = has_perfmon,
		.needs_admin = needs_admin,
		.is_privileged = held >> CAPABILITY_SYS_ADMIN & 1 || (has_perfmon && !needs_admin),
		.may_trace_all = held >> CAPABILITY_SYS_PTRACE & 1,
		.barrier = find_barrier(host, own.has_seccomp, has_paranoid),
	};
}

enum refusal refusal_for_other_user(const struct perf_privileges *privileges)
{
	if (privileges->has_perfmon)
		return REFUSAL_PARANOID_TASK;
	return privileges->needs_admin ? REFUSAL_OTHER_USER_ADMIN : REFUSAL_OTHER_USER;
}

static enum refusal judge_owner(const struct perf_host *host,
				const struct perf_privileges *privileges, pid_t tid)
{
	const struct path path = host_path(host, "/proc/%d/status", tid);
	struct stat about;

	if (privileges->may_trace_all)
		return REFUSAL_NONE;
	if (read_credentials(path.text).uid != privileges->uid)
		return refusal_for_other_user(privileges);
	/* The files of a task that may not be traced belong to root. */
	if (stat(path.text, &about) == 0 && about.st_uid != privileges->uid)
		return REFUSAL_PROTECTED;
	return REFUSAL_NONE;
}

/* Where several things stand in the way, names the one whose cure also removes the others. */
static enum refusal diagnose_denial(struct diagnosis *diagnosis, const struct perf_host *host,
				    struct target target, bool wants_kernel)
{
	const struct perf_privileges *privileges = &diagnosis->privileges;

	if (privileges->is_privileged)
		return REFUSAL_POLICY;
	if (privileges->has_perfmon) /* which is enough at any lower level */
		return REFUSAL_PARANOID_TASK;
	if (!target_is_task(target) && privileges->paranoid <= PARANOID_FOR_CPU)
		return REFUSAL_POLICY;
	if (!target_is_task(target))
		return privileges->needs_admin ? REFUSAL_PARANOID_CPU_ADMIN : REFUSAL_PARANOID_CPU;
	if (target.kind == TARGET_THREAD && !diagnosis->has_owner) {
		diagnosis->owner = judge_owner(host, privileges, target.tid);
		diagnosis->has_owner = true;
	}
	if (diagnosis->owner)
		return diagnosis->owner;
	if (wants_kernel && privileges->paranoid > PARANOID_FOR_KERNEL)
		return privileges->needs_admin ? REFUSAL_PARANOID_KERNEL_ADMIN
					       : REFUSAL_PARANOID_KERNEL;
	return privileges->paranoid > PARANOID_FOR_TASK ? REFUSAL_PARANOID_TASK : REFUSAL_POLICY;
}

enum refusal diagnose(struct diagnosis *diagnosis, const struct perf_host *host,
		      struct target target, bool wants_kernel, int error)
{
	switch (-error) {
	case EMFILE:
	case ENFILE:
		return REFUSAL_DESCRIPTORS;
	case ENOMEM:
		return REFUSAL_NO_MEMORY;
	case ESRCH:
		return REFUSAL_GONE;
	case ECHILD:
		return REFUSAL_CHURN;
	case EBUSY:
		return REFUSAL_PMU_BUSY;
	case EBADF:
		return REFUSAL_NO_CGROUP;
	case ENODEV: /* also for a feature that the processor lacks */
		return target_check(host, target, 0) < 0 ? REFUSAL_GONE : REFUSAL_NO_EVENT;
	case EACCES:
	case EPERM:
	case ENOSYS:
		break;
	default:
		return REFUSAL_NO_EVENT;
	}
	if (!diagnosis->has_privileges)
		diagnosis->privileges = privileges_read(host);
	diagnosis->has_privileges = true;
	if (diagnosis->privileges.barrier)
		return diagnosis->privileges.barrier;
	if (error == -ENOSYS)
		return REFUSAL_NO_EVENT;
	return diagnose_denial(diagnosis, host, target, wants_kernel);
}

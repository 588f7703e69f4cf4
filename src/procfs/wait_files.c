#include "proctop/procfs/wait_files.h"

#include <string.h>
#include <sys/syscall.h>

#include "proctop/base/array.h"

/* Parts of names, since these change between kernels and compilers. The first match holds. */
/* clang-format off */
static const struct {
	enum wait_cause cause;
	const char *parts[18]; /* up to a NULL */
} functions[] = {
	{ CAUSE_FUTEX, { "futex" } },
	{ CAUSE_POLL, { "poll", "do_select", "sys_select", "io_cqring", "inotify", "eventfd", "timerfd",
			"signalfd" } },
	{ CAUSE_TIMER, { "nanosleep" } },
	{ CAUSE_PIPE_READ, { "pipe_read", "pipe_wait_readable", "ipipe_prep" } },
	{ CAUSE_PIPE_WRITE, { "pipe_write", "pipe_wait_writable", "opipe_prep" } },
	{ CAUSE_PIPE, { "pipe_wait" } },
	{ CAUSE_FIFO_OPEN, { "wait_for_partner", "fifo_open" } },
	{ CAUSE_WOKEN, { "wait_woken" } },
	{ CAUSE_SOCKET_READ, { "unix_stream_read", "unix_stream_data_wait", "sk_wait_data",
			       "wait_for_more_packets", "skb_recv", "recvmsg" } },
	{ CAUSE_SOCKET_WRITE, { "sock_alloc_send", "sk_stream_wait", "unix_wait_for_peer",
				"stream_connect", "sendmsg" } },
	{ CAUSE_ACCEPT, { "inet_csk_accept", "inet_csk_wait_for_connect", "unix_accept" } },
	{ CAUSE_FILE_LOCK, { "locks_lock", "flock", "setlk", "posix_lock", "do_lock_file_wait",
			     "nlmclnt", "nfs4_proc_lock" } },
	{ CAUSE_CHILD, { "do_wait", "kernel_wait", "vfork", "kernel_clone", "do_fork" } },
	{ CAUSE_SIGNAL, { "sigsuspend", "sigtimedwait", "sys_pause" } },
	{ CAUSE_TERMINAL, { "tty_" } },
	{ CAUSE_STOPPED, { "do_signal_stop" } },
	{ CAUSE_TRACED, { "ptrace_stop" } },
	{ CAUSE_FROZEN, { "refrigerator", "freezer", "get_signal" } },
	{ CAUSE_MEMORY, { "mem_cgroup", "reclaim_throttle", "throttle_direct_reclaim" } },
	{ CAUSE_OTHER, { "kernfs" } }, /* which is no NFS */
	{ CAUSE_NETFS, { "nfs", "rpc_", "ptlrpc", "ldlm_", "osc_", "cl_sync_io", "ceph_", "cifs", "smb",
			 "p9_", "afs_", "cxiWait", "fuse_", "request_wait_answer" } },
	{ CAUSE_DISK, { "io_schedule", "folio_", "_on_page", "lock_page", "_buffer", "bio_", "blk",
			"dio_", "rq_qos", "balance_dirty", "wb_wait", "read_events", "jbd2", "ext4", "xfs",
			"xlog", "btrfs" } },
};
/* clang-format on */

enum wait_cause wchan_parse(struct span text)
{
	char name[128];

	if (!text.length || span_is(text, "0"))
		return CAUSE_NONE;
	span_copy(text, name, sizeof name);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		for (const char *const *part = functions[i].parts; *part; part++)
			if (strstr(name, *part))
				return functions[i].cause;
	return CAUSE_OTHER;
}

static const struct {
	enum wait_kind kind;
	const char *words;
} causes[] = {
#define AS_ROW(id, kind, words) { WAIT_##kind, words },
	WAIT_CAUSES(AS_ROW)
#undef AS_ROW
};

enum wait_kind wait_cause_kind(enum wait_cause cause)
{
	return causes[cause].kind;
}

const char *wait_cause_words(enum wait_cause cause)
{
	return causes[cause].words;
}

static enum call_kind call_kind_of(uint64_t number)
{
	switch (number) {
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_accept4:
#ifdef SYS_accept
	case SYS_accept:
#endif
		return CALL_READ;
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return CALL_WRITE;
	case SYS_connect:
		return CALL_CONNECT;
	case SYS_flock:
	case SYS_fcntl:
		return CALL_LOCK;
#ifdef SYS_poll /* arm64 has only the newer calls */
	case SYS_poll:
#endif
	case SYS_ppoll:
		return CALL_POLL;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return CALL_SELECT;
	case SYS_futex:
		return CALL_FUTEX;
	case SYS_wait4:
		return CALL_WAIT;
	default:
		return CALL_UNKNOWN;
	}
}

bool syscall_parse(struct span text, struct system_call *call)
{
	uint64_t number;

	*call = (struct system_call){ .kind = CALL_UNKNOWN };
	if (!span_to_u64(span_word(&text), &number))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments); i++) {
		struct span word = span_word(&text);

		if (!span_strip_prefix(&word, "0x") || !span_to_hex(word, &call->arguments[i]))
			return false;
	}
	call->kind = call_kind_of(number);
	return true;
}

#include "taskstats_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <string.h>
#include <sys/socket.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"

enum {
	/* The kernel doubles it, and that holds two seconds of a fork storm. */
	SOCKET_BYTES = 4 << 20,
	DATAGRAM_SIZE = 4096,
	AT_ONCE = 8,
	/* So that a storm cannot keep a sample waiting. */
	MOST_ROUNDS = 1024,
	PROOF_TIMEOUT_MS = 1000,
	/* Of Linux 4.12, whatever the age of the headers. */
	OPTION_MEMINFO = 55,
	MEMINFO_DROPS = 8,
};

struct generic_request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	struct nlattr attribute;
	char text[256];
};

static int send_request(int fd, struct generic_request request, const char *text)
{
	const size_t length = strlen(text) + 1;

	span_copy(span_of(text), request.text, sizeof request.text);
	request.attribute.nla_len = (uint16_t)(sizeof request.attribute + length);
	request.header.nlmsg_len = (uint32_t)(offsetof(struct generic_request, text) +
					      roundup(length, sizeof(uint32_t)));
	request.header.nlmsg_flags |= NLM_F_REQUEST;
	request.generic.version = 1;
	return send(fd, &request, request.header.nlmsg_len, 0) < 0 ? -errno : 0;
}

/* The kernel has answered a request by the time that send() returns. */
static struct span receive(int fd, char datagram[DATAGRAM_SIZE], int flags)
{
	const ssize_t length = recv(fd, datagram, DATAGRAM_SIZE, MSG_DONTWAIT | flags);

	return (struct span){ datagram, (size_t)MAX(length, 0) };
}

static int find_family(int fd)
{
	const struct generic_request request = { .header.nlmsg_type = GENL_ID_CTRL,
						 .generic.cmd = CTRL_CMD_GETFAMILY,
						 .attribute.nla_type = CTRL_ATTR_FAMILY_NAME };
	const int result = send_request(fd, request, TASKSTATS_GENL_NAME);
	char datagram[DATAGRAM_SIZE];

	return result < 0 ? result : taskstats_parse_family(receive(fd, datagram, 0));
}

/* The kernel forgets a listener whose socket has been closed. */
static int register_on_all_cpus(int fd, int family)
{
	const struct generic_request request = { .header.nlmsg_type = (uint16_t)family,
						 .generic.cmd = TASKSTATS_CMD_GET,
						 .attribute.nla_type =
							 TASKSTATS_CMD_ATTR_REGISTER_CPUMASK };
	char cpus[sizeof request.text];
	const int result =
		file_read_value(AT_FDCWD, "/sys/devices/system/cpu/possible", cpus, sizeof cpus);

	return result < 0 ? result : send_request(fd, request, cpus);
}

static void *end_at_once(void *nothing)
{
	return nothing;
}

/* A refusal comes as a message. In a network namespace none comes at all, so end a thread to see.
 */
static int await_proof(struct taskstats_socket *listening)
{
	const int result = thread_start(end_at_once, NULL);
	char datagram[DATAGRAM_SIZE];
	struct thread_exit thread;

	if (result < 0)
		return result;
	if (!file_await(listening->fd, PROOF_TIMEOUT_MS))
		return -EINVAL;

	const struct span first = receive(listening->fd, datagram, MSG_PEEK);
	if (!taskstats_parse(first, &thread))
		return taskstats_parse_ack(first) < 0 ? taskstats_parse_ack(first) : -ENOTSUP;
	listening->names_processes = thread.pid != 0;
	return 0;
}

int taskstats_open(struct taskstats_socket *listening)
{
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	int result = fd < 0 ? -errno : find_family(fd);

	*listening = (struct taskstats_socket){ .fd = fd };
	if (result >= 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BYTES }, sizeof(int)))
		result = -errno;
	if (result >= 0)
		result = register_on_all_cpus(fd, result);
	if (result >= 0)
		result = await_proof(listening);
	if (result < 0) {
		file_close(fd);
		listening->fd = -1;
	}
	return result;
}

/* An older kernel says only that something was lost. */
static size_t count_drops(struct taskstats_socket *listening, bool has_overrun)
{
	uint32_t figures[MEMINFO_DROPS + 1];
	const uint32_t counted = listening->drops;

	if (getsockopt(listening->fd, SOL_SOCKET, OPTION_MEMINFO, figures,
		       &(socklen_t){ sizeof figures }))
		return has_overrun;
	listening->drops = figures[MEMINFO_DROPS];
	return (uint32_t)(listening->drops - counted);
}

void taskstats_drain(struct taskstats_socket *listening, struct exit_log *log)
{
	char datagrams[AT_ONCE][DATAGRAM_SIZE];
	struct iovec places[AT_ONCE];
	struct mmsghdr messages[AT_ONCE];
	bool has_overrun = false;
	int count = AT_ONCE;

	for (size_t i = 0; i < AT_ONCE; i++) {
		places[i] = (struct iovec){ datagrams[i], DATAGRAM_SIZE };
		messages[i] =
			(struct mmsghdr){ .msg_hdr = { .msg_iov = &places[i], .msg_iovlen = 1 } };
	}
	for (int round = 0; round < MOST_ROUNDS && (count > 0 || errno == ENOBUFS); round++) {
		const int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
		struct thread_exit thread;

		has_overrun |= count < 0;
		count = recvmmsg(listening->fd, messages, AT_ONCE, MSG_DONTWAIT, NULL);
		for (int i = 0; i < count; i++) {
			if (taskstats_parse((struct span){ datagrams[i], messages[i].msg_len },
					    &thread))
				exit_log_add_thread(log, &thread, now_ns);
			else
				log->lost++;
		}
	}
	log->lost += count_drops(listening, has_overrun);
}

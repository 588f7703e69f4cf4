/* What ties the processes of a wrapped command to each other, and to the outside. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* A watcher that is stopped must not hold up the parent. */
bool message_send(int fd, const struct message *message)
{
	return send(fd, message, sizeof *message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *message;
}

bool message_receive(int fd, int64_t deadline_ns, struct message *message)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };

	while (poll(&watched, 1, clock_ms_until(deadline_ns)) <= 0)
		if (clock_now_ns() >= deadline_ns)
			return false;
	return recv(fd, message, sizeof *message, 0) == sizeof *message;
}

void release_inherited_descriptors(bool keeps_output)
{
	const int nothing = file_open(AT_FDCWD, "/dev/null");
	int_array fds = { 0 };

	if (nothing >= 0)
		dup3(nothing, STDIN_FILENO, O_CLOEXEC);
	if (nothing >= 0 && !keeps_output)
		dup3(nothing, STDOUT_FILENO, O_CLOEXEC);
	file_close(nothing);
	dir_list_numbers(AT_FDCWD, "/proc/self/fd", &fds);
	/* Our own are all close-on-exec. */
	for (size_t i = 0; i < fds.count; i++)
		if (fds.items[i] > STDERR_FILENO && fcntl(fds.items[i], F_GETFD) == 0)
			close(fds.items[i]);
	free(fds.items);
}

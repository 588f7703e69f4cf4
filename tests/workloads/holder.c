/*
 * holder: holds open files of every kind in the current folder, prints its child's PID and its TCP
 * port, and sleeps. The child shares the deleted file, and has the other ends of a pipe and a
 * socket.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

enum descriptor {
	DELETED = 10,
	PIPE,
	UNIX_SOCKET,
	FIFO,
	FLOCK,
	POSIX_LOCK,
	OFD_LOCK,
	LISTENER,
	CONNECTION,
	MEMORY,
	STILL_LINKED,
};

static int place(int fd, enum descriptor at)
{
	check(fd >= 0 && dup2(fd, (int)at) >= 0 && !close(fd), "open");
	return (int)at;
}

static int create(const char *name, enum descriptor at)
{
	return place(open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0644), at);
}

static void take_locks(void)
{
	check(!flock(create("flock", FLOCK), LOCK_EX), "flock");
	check(!fcntl(create("posix", POSIX_LOCK), F_SETLK, &(struct flock){ .l_type = F_RDLCK }),
	      "F_SETLK");
	check(!fcntl(create("ofd", OFD_LOCK), F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }),
	      "F_OFD_SETLK");
}

static int connect_to_self(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof address;

	check(!bind(place(socket(AF_INET, SOCK_STREAM, 0), LISTENER), any, size) &&
		      !listen(LISTENER, 1) && !getsockname(LISTENER, any, &size) &&
		      !connect(place(socket(AF_INET, SOCK_STREAM, 0), CONNECTION), any, size),
	      "connect");
	return ntohs(address.sin_port);
}

int main(void)
{
	int pipe_ends[2];
	int socket_ends[2];

	/* Sparse, so that its size is not the space that it takes. */
	check(!posix_fallocate(create("gone", DELETED), 0, 1 << 20) &&
		      !ftruncate(DELETED, 3 << 20) && !unlink("gone"),
	      "gone");
	check(!pipe2(pipe_ends, O_CLOEXEC) && !socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) &&
		      !mkfifo("fifo", 0644),
	      "pipe");

	const pid_t child = fork();
	check(child >= 0, "fork");
	place(pipe_ends[child != 0], PIPE);
	place(socket_ends[child != 0], UNIX_SOCKET);
	close(pipe_ends[child == 0]);
	close(socket_ends[child == 0]);
	place(open("fifo", (child ? O_WRONLY : O_RDONLY) | O_CLOEXEC), FIFO);
	if (!child) {
		check(write(UNIX_SOCKET, "", 1) == 1, "write");
		return pause();
	}
	check(read(UNIX_SOCKET, (char[1]){ 0 }, 1) == 1, "read");
	take_locks();
	check(!posix_fallocate(place(memfd_create("pool", 0), MEMORY), 0, 4096), "memfd");
	check(!posix_fallocate(create("first", STILL_LINKED), 0, 4096) &&
		      !link("first", "second") && !unlink("first"),
	      "link");
	dprintf(STDOUT_FILENO, "%d %d\n", child, connect_to_self());
	return pause();
}

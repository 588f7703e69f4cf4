/*
 * sharers cow|shared PROCESSES COMMON_MIB OWN_MIB: a family that shares memory, in small pages.
 *
 * All hold COMMON_MIB, by copy-on-write or in a shared mapping, and each has OWN_MIB besides.
 * Prints their PIDs once all of it is resident.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void touch(volatile char *bytes, size_t size)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);

	for (size_t at = 0; at < size; at += page)
		bytes[at] = 1;
}

static char *take(size_t size, int sharing)
{
	if (!size)
		return NULL;

	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		_exit(1);
	madvise(bytes, size, MADV_NOHUGEPAGE);
	touch(bytes, size);
	return bytes;
}

int main(int argc, char **argv)
{
	int done[2];
	char byte;

	if (argc != 5 || pipe(done))
		return 2;

	const int sharing = strcmp(argv[1], "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
	const size_t common_size = strtoul(argv[3], NULL, 10) << 20;
	char *common = take(common_size, sharing);
	pid_t child = 1;

	printf("%d", getpid());
	for (long left = strtol(argv[2], NULL, 10); left > 1 && child > 0; left--)
		if ((child = fork()) > 0)
			printf(" %d", child);
	if (child < 0)
		return 1;
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* fork does not copy the page tables of a shared mapping. */
		touch(common, sharing == MAP_SHARED ? common_size : 0);
	}
	take(strtoul(argv[4], NULL, 10) << 20, MAP_PRIVATE);
	close(done[1]);
	if (child > 0 && read(done[0], &byte, 1) == 0) {
		puts("");
		fflush(stdout);
	}
	for (;;)
		pause();
}

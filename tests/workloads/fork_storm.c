/* fork_storm: starts and reaps short-lived children, some with threads, without end. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ALIVE_AT_ONCE = 16
};

static void *linger(void *unused)
{
	usleep(2000);
	return unused;
}

static void live_briefly(unsigned serial)
{
	pthread_t thread;

	if (serial % 3 && pthread_create(&thread, NULL, linger, NULL) == 0 && serial % 3 == 1)
		pthread_exit(NULL);
	usleep(serial % 7 * 1000);
	if (serial % 5 == 0)
		execl("/bin/true", "true", NULL);
	_exit(0);
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (unsigned serial = 0;; serial++) {
		const pid_t child = fork();

		if (child == 0)
			live_briefly(serial);
		if (child < 0 || serial >= ALIVE_AT_ONCE)
			wait(NULL);
	}
}

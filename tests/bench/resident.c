/*
 * A process of a login or compute node (see populations.py). Its name and its arguments are only
 * for show, so its orders come in the environment:
 *
 *   THREADS     how many it has
 *   PAUSE_MS    it wakes about this often, does a little I/O and changes its RSS; 0 for never
 *   COMPUTE_US  if not 0, each thread is bound to a CPU, and computes this long in each PAUSE_MS
 *   TURN, TURNS the first thread has that turn of so many, and the others have the next ones
 *   SOCKETS     how many connections to itself it holds, alternately by TCP and UNIX sockets
 *
 * Writes a byte to its standard output once it is set up.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
	STACK_BYTES = 128 * 1024,
	STEP_BYTES = 64 * 1024,
	HEAP_STEPS = 32,
	STEPS_BETWEEN_CALLS = 10000, /* so that the time is spent in user mode */
};

static long pause_ms;
static long compute_us;
static long first_turn;
static long turns;

static void require(bool is_done)
{
	if (!is_done)
		_exit(1);
}

static long order(const char *name)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : 0;
}

static int64_t clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

static void sleep_us(int64_t us)
{
	nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
}

static void bind_to_cpu(long turn)
{
	cpu_set_t cpus;
	int cpu = 0;

	require(!sched_getaffinity(0, sizeof cpus, &cpus));
	for (long skipped = turn % CPU_COUNT(&cpus); !CPU_ISSET(cpu, &cpus) || skipped--;)
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	require(!sched_setaffinity(0, sizeof cpus, &cpus));
}

/* By taking turns, hundreds of threads share a few CPUs, and yet none queues for one. */
static void compute(long turn)
{
	const int64_t period_us = (int64_t)pause_ms * 1000;

	sleep_us(period_us - (clock_us(CLOCK_MONOTONIC) - period_us * turn / turns) % period_us);

	const int64_t end_us = clock_us(CLOCK_THREAD_CPUTIME_ID) + compute_us;
	while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end_us)
		for (volatile int step = 0; step < STEPS_BETWEEN_CALLS; step++)
			continue;
}

static void *run_thread(void *unused)
{
	static atomic_long started;
	const long turn = first_turn + ++started;

	while (!compute_us)
		pause();
	bind_to_cpu(turn);
	for (;;)
		compute(turn);
	return unused;
}

static void start_threads(long count)
{
	pthread_attr_t small_stack;
	pthread_t thread;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_BYTES);
	for (long i = 1; i < count; i++)
		require(!pthread_create(&thread, &small_stack, run_thread, NULL));
}

static void connect_by_tcp(int ends[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof address;
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	require(listener >= 0 && ends[0] >= 0 && !bind(listener, name, size) &&
		!listen(listener, 1) && !getsockname(listener, name, &size) &&
		!connect(ends[0], name, size));
	ends[1] = accept(listener, NULL, NULL);
	require(ends[1] >= 0);
	close(listener);
}

/* Leaves the last connection in `ends`; without any, those of /dev/zero. */
static void open_connections(long count, int ends[2])
{
	ends[0] = ends[1] = open("/dev/zero", O_RDWR);
	for (long i = 0; i < count; i++) {
		if (i % 2)
			require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
		else
			connect_by_tcp(ends);
	}
}

/* Takes or gives back one step of the heap. */
static void change_rss(char *heap, unsigned *seed)
{
	static size_t steps;

	if (steps == 0 || (steps < HEAP_STEPS && rand_r(seed) % 2))
		memset(heap + steps++ * STEP_BYTES, 1, STEP_BYTES);
	else
		madvise(heap + --steps * STEP_BYTES, STEP_BYTES, MADV_DONTNEED);
}

int main(void)
{
	char *heap = mmap(NULL, (size_t)HEAP_STEPS * STEP_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned seed = (unsigned)getpid();
	char message[200] = "";
	int ends[2];

	require(heap != MAP_FAILED);
	pause_ms = order("PAUSE_MS");
	compute_us = order("COMPUTE_US");
	first_turn = order("TURN");
	turns = order("TURNS");
	open_connections(order("SOCKETS"), ends);
	start_threads(order("THREADS"));
	memset(heap, 1, (size_t)(rand_r(&seed) % STEP_BYTES));
	require(write(STDOUT_FILENO, "", 1) == 1);
	close(STDOUT_FILENO);
	while (!pause_ms)
		pause();
	if (compute_us)
		bind_to_cpu(first_turn);
	for (;;) {
		/* The pauses differ, so that wake-ups do not bunch. */
		if (compute_us)
			compute(first_turn);
		else
			sleep_us((int64_t)(pause_ms / 2 + rand_r(&seed) % pause_ms) * 1000);
		change_rss(heap, &seed);
		require(write(ends[0], message, sizeof message) > 0 &&
			read(ends[1], message, sizeof message) > 0);
	}
}

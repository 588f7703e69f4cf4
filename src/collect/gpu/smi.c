/* NVIDIA's GPUs through two nvidia-smi that keep running: one for the GPUs, one for loads by
 * process. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"

/* Each prints once a second, and takes a while for it. */
#define OLDEST_NS (4 * NS_PER_S)

enum {
	LOAD_LIMIT = 1024,
	/* nvidia-smi's exit statuses. */
	SMI_DENIED = 4,
	SMI_NO_DRIVER = 9,
	SMI_NO_LIBRARY = 12,
	SMI_MISMATCH = 18,
};

struct timed_load {
	struct smi_load load;
	int64_t read_ns;
};

static struct smi_backend {
	struct gpu_backend backend;
	pid_t pid;
	struct line_reader reports;
	struct line_reader load_lines;

	pthread_mutex_t lock;
	pthread_cond_t has_news;
	struct gpu_reading reading;
	int64_t read_ns;
	struct timed_load loads[LOAD_LIMIT];
} self; /* only the helper touches its pages */

static enum gpu_trouble why_it_ended(void)
{
	int status = 0;

	waitpid(self.pid, &status, 0);
	if (self.read_ns || !WIFEXITED(status))
		return GPU_TROUBLE_CRASHED;
	switch (WEXITSTATUS(status)) {
	case SMI_DENIED:
		return GPU_TROUBLE_DENIED;
	case SMI_NO_DRIVER:
		return GPU_TROUBLE_NO_DRIVER;
	case SMI_NO_LIBRARY:
		return GPU_TROUBLE_NO_LIBRARY;
	case SMI_MISMATCH:
		return GPU_TROUBLE_MISMATCH;
	default:
		return GPU_TROUBLE_FAILED;
	}
}

static void post(const struct gpu_reading *reading)
{
	pthread_mutex_lock(&self.lock);
	if (!gpu_reading_copy(&self.reading, reading))
		self.reading.trouble = GPU_TROUBLE_FAILED;
	self.read_ns = clock_now_ns();
	pthread_cond_signal(&self.has_news);
	pthread_mutex_unlock(&self.lock);
}

static void *read_reports(void *unused)
{
	struct smi_parser parser = { 0 };

	for (struct span line; line_reader_next(&self.reports, &line) > 0;)
		if (smi_parse_line(&parser, line))
			post(&parser.reading);
	gpu_reading_free(&parser.reading);
	post(&(struct gpu_reading){ .trouble = why_it_ended() });
	return unused;
}

/* A process keeps its place; a new one takes that of the oldest. */
static void *read_loads(void *unused)
{
	struct smi_load load;

	for (struct span line; line_reader_next(&self.load_lines, &line) > 0;) {
		struct timed_load *place = self.loads;

		if (!smi_parse_load(line, &load))
			continue;
		pthread_mutex_lock(&self.lock);
		for (struct timed_load *each = self.loads; each < self.loads + LOAD_LIMIT; each++) {
			const bool is_same =
				each->load.gpu == load.gpu && each->load.pid == load.pid;

			place = is_same || each->read_ns < place->read_ns ? each : place;
			if (is_same)
				break;
		}
		*place = (struct timed_load){ load, clock_now_ns() };
		pthread_mutex_unlock(&self.lock);
	}
	return unused;
}

/* As with the library: where the GPU is busy and no process is, their samples are missing. */
static void add_loads(struct gpu_reading *reading, size_t place)
{
	const struct gpu_figures *gpu = &reading->devices.items[place].figures;
	const int64_t oldest_ns = clock_now_ns() - OLDEST_NS;
	uint64_t sum = 0;

	for (int round = 0; round < 2 && (!round || sum || !gpu->of[GPU_BUSY]); round++) {
		for (const struct timed_load *each = self.loads; each < self.loads + LOAD_LIMIT;
		     each++) {
			struct gpu_client *client =
				each->read_ns > oldest_ns && each->load.gpu == gpu->of[GPU_INDEX]
					? gpu_reading_find_client(reading, place,
								  (pid_t)each->load.pid)
					: NULL;

			sum += client ? each->load.percent : 0;
			if (client && round)
				figures_set(&client->figures, GPU_CLIENT_BUSY,
					    each->load.percent * (GPU_SHARE_WHOLE / 100));
		}
	}
}

/* Where nvidia-smi hangs, so does this. */
static void poll_smi(struct gpu_backend *backend, struct gpu_reading *reading)
{
	(void)backend;
	pthread_mutex_lock(&self.lock);
	while (!self.reading.trouble &&
	       (!self.read_ns || clock_now_ns() - self.read_ns > OLDEST_NS))
		pthread_cond_wait(&self.has_news, &self.lock);
	if (!gpu_reading_copy(reading, &self.reading))
		reading->trouble = GPU_TROUBLE_FAILED;
	for (size_t i = 0; i < reading->devices.count; i++)
		if (figures_have(&reading->devices.items[i].figures, GPU_BUSY))
			add_loads(reading, i);
	pthread_mutex_unlock(&self.lock);
}

/* `words` has a NUL after each. False if it could not be started. */
static bool start(char *words, struct line_reader *output, void *(*read)(void *), pid_t *pid)
{
	char *arguments[8] = { 0 };
	posix_spawn_file_actions_t actions;
	int ends[2];

	for (size_t i = 0; *words; words += span_of(words).length + 1)
		arguments[i++] = words;
	if (!arguments[0] || pipe2(ends, O_CLOEXEC))
		return false;
	posix_spawn_file_actions_init(&actions);

	const bool has_started =
		!posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY,
						  0) &&
		!posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) &&
		!posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	line_reader_start(output, ends[0]);
	return has_started && thread_start(read, NULL) == 0;
}

struct gpu_backend *smi_open(enum gpu_trouble *trouble)
{
	char for_reports[] = "nvidia-smi\0-q\0-x\0--loop=1\0";
	char for_loads[] = "nvidia-smi\0pmon\0-s\0u\0";
	pid_t loads_pid;

	self.backend.poll = poll_smi;
	pthread_mutex_init(&self.lock, NULL);
	pthread_cond_init(&self.has_news, NULL);
	*trouble = GPU_TROUBLE_NO_LIBRARY;
	if (!start(for_reports, &self.reports, read_reports, &self.pid))
		return NULL;
	start(for_loads, &self.load_lines, read_loads, &loads_pid);
	return &self.backend;
}

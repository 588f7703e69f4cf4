#include "tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/base/safe_path.h"

#define SHARED_FILE_LIMIT ((size_t)1 << 28)

/* The names of the variables that a launcher sets for each task. */
struct launcher_variables {
	const char *rank;
	const char *tasks;
	const char *tasks_on_node;
	bool lists_ranks; /* in place of that count */
	const char *identity[4];
};

/* mpirun starts its daemons as a Slurm step, so its own variables come first. */
static const struct launcher_variables launchers[] = {
	{ "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  "OMPI_COMM_WORLD_LOCAL_SIZE",
	  false,
	  { "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid" } },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", false, { NULL } },
	{ "SLURM_PROCID",
	  "SLURM_STEP_NUM_TASKS",
	  "SLURM_GTIDS",
	  true,
	  { "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT", "SLURM_GTIDS" } },
};

/* A task's entry in the file that those of a node share. */
struct task_need {
	unsigned rank;
	struct need need;
};

static struct span variable(const char *name)
{
	const char *value = name ? getenv(name) : NULL;

	return span_of(value ? value : "");
}

static unsigned number_in(const char *name)
{
	uint64_t number;

	return span_to_u64(variable(name), &number) && number <= INT32_MAX ? (unsigned)number : 0;
}

static unsigned words_in(const char *name)
{
	unsigned count = 0;

	for (struct span rest = variable(name); rest.length; span_cut(&rest, ','))
		count++;
	return count;
}

struct task_step step_of_environment(void)
{
	for (const struct launcher_variables *by = launchers;
	     by < launchers + ARRAY_SIZE(launchers); by++) {
		struct task_step step = { { number_in(by->rank), number_in(by->tasks),
					    (by->lists_ranks ? words_in
							     : number_in)(by->tasks_on_node) },
					  by->identity[0] ? 0 : (uint64_t)getppid() };

		if (!step.place.tasks || !step.place.tasks_on_node)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(by->identity); i++)
			step.hash = hash_mix(step.hash, span_hash(variable(by->identity[i])));
		return step.place.tasks > 1 ? step : (struct task_step){ 0 };
	}
	return (struct task_step){ 0 };
}

/* PBS lists a node once for each of its CPUs. */
static bool lists_several_nodes(const char *path)
{
	struct buffer text = { 0 };
	bool has_other = false;

	if (path && file_read(AT_FDCWD, path, 1 << 20, &text) != -ENOENT) {
		struct span rest = buffer_span(&text);
		const struct span first = span_word(&rest);

		for (struct span word; !has_other && (word = span_word(&rest)).length;)
			has_other = !span_equals(word, first);
	}
	buffer_free(&text);
	return has_other;
}

bool allocation_has_other_nodes(void)
{
	struct span lsf = variable("LSB_MCPU_HOSTS"); /* "n1 4 n2 4" */

	span_word(&lsf);
	span_word(&lsf);
	return number_in("SLURM_JOB_NUM_NODES") > 1 || number_in("SLURM_HET_SIZE") > 1 ||
	       number_in("NHOSTS") > 1 || span_word(&lsf).length ||
	       lists_several_nodes(getenv("PBS_NODEFILE"));
}

/* The last task removes the file, perhaps while we wait for the lock. */
static int open_locked(const char *path)
{
	for (;;) {
		const int fd = open(
			path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
			S_IRUSR | S_IWUSR);
		struct stat file;

		if (fd < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode) ||
		    file.st_uid != geteuid() || file.st_nlink > 1 || flock(fd, LOCK_EX) ||
		    fstat(fd, &file)) {
			file_close(fd);
			return -EPERM;
		}
		if (file.st_nlink)
			return fd;
		close(fd);
	}
}

/* Adds up each rank's first entry, and returns how many. A rank has one for each of its runs. */
static unsigned add_up(struct span entries, struct need *all, struct buffer *later)
{
	int_array ranks = { 0 };
	struct task_need entry;

	for (; entries.length >= sizeof entry; entries = span_after(entries, sizeof entry)) {
		size_t seen = 0;

		memcpy(&entry, entries.at, sizeof entry);
		while (seen < ranks.count && ranks.items[seen] != (int)entry.rank)
			seen++;
		if (seen == ranks.count && ARRAY_PUSH(&ranks, (int)entry.rank))
			need_add_task(all, &entry.need);
		else
			buffer_add_span(later, (struct span){ entries.at, sizeof entry });
	}
	free(ranks.items);
	return (unsigned)ranks.count;
}

bool step_add_need(const struct task_step *step, const struct need *need, struct need *all)
{
	struct buffer entries = { 0 };
	struct buffer later = { 0 };
	struct task_need entry;
	char path[64];

	*all = *need;
	if (step->place.tasks_on_node <= 1)
		return true;
	memset(&entry, 0, sizeof entry); /* its padding is written too */
	entry.rank = step->place.rank;
	entry.need = *need;
	*all = (struct need){ 0 };

	const int fd = open_locked(string_printf(path, sizeof path, "/dev/shm/proctop-%u-%" PRIx64,
						 geteuid(), step->hash));
	const bool is_last =
		fd >= 0 &&
		file_write(fd, (struct span){ (const char *)&entry, sizeof entry }) == 0 &&
		lseek(fd, 0, SEEK_SET) == 0 &&
		file_read_open(fd, SHARED_FILE_LIMIT, &entries) == 0 &&
		add_up(buffer_span(&entries), all, &later) == step->place.tasks_on_node;
	if (is_last &&
	    (!later.length || ftruncate(fd, 0) || file_write(fd, buffer_span(&later)) < 0))
		unlink(path);
	file_close(fd);
	buffer_free(&entries);
	buffer_free(&later);
	return is_last;
}

/* Tasks that have ended before this one began may have written already. */
static bool is_of_this_run(int fd, struct task_place place)
{
	struct buffer text = { 0 };
	char same_size[32];
	char same_task[32];

	string_printf(same_size, sizeof same_size, "\"tasks\": %u,", place.tasks);
	string_printf(same_task, sizeof same_task, "\"task\": %u,", place.rank);

	const bool is_ours = file_read_open(fd, SHARED_FILE_LIMIT, &text) == 0 &&
			     (!text.length || (strstr(buffer_string(&text), same_size) &&
					       !strstr(buffer_string(&text), same_task)));
	buffer_free(&text);
	return is_ours;
}

/* A file system without locks is no reason not to write. */
int step_open_summary(const struct task_step *step, const char *path, struct error *error)
{
	struct stat file;
	const bool is_special = stat(path, &file) == 0 && !S_ISREG(file.st_mode);
	const int fd = safe_path_open(path, SAFE_TO_WRITE,
				      (is_special ? O_WRONLY : O_RDWR) | O_CREAT | O_APPEND, error);

	if (fd < 0)
		return error_prefix(error, "cannot write to %s", path);
	if (is_special || fstat(fd, &file) || !file.st_size)
		return fd;
	flock(fd, LOCK_EX);
	if (!is_of_this_run(fd, step->place) && ftruncate(fd, 0)) {
		error_set(error, "cannot write to %s: %s", path, error_name(errno));
		close(fd);
		return -EINVAL;
	}
	flock(fd, LOCK_UN);
	return fd;
}

/* On NFS only the lock keeps two nodes from appending at the same place. Closing releases it. */
int step_append_summary(int fd, struct span line)
{
	flock(fd, LOCK_EX);
	return file_write(fd, line);
}

/* The descriptor stays open, since it holds the lock. */
void step_claim_output(const struct task_step *step, char *path, size_t size)
{
	struct error ignored;
	struct stat file;

	if (!step->place.tasks || !path_names_file(path) ||
	    (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
		return;

	const int fd = safe_path_open(path, SAFE_TO_WRITE, O_WRONLY | O_CREAT, &ignored);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		string_append(path, size, ".%u", step->place.rank);
		close(fd);
	}
}

/* Finds the very file that a process mapped, wherever it is now, and reads its names. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "binary.h"
#include "paths.h"
#include "proctop/base/clock.h"
#include "proctop/base/error.h"
#include "proctop/base/safe_path.h"

enum place {
	AT_PATH,
	UNDER_PROCESS_ROOT, /* in a container */
	IN_MAP_FILES,	    /* deleted; only root may look */
	AS_EXECUTABLE,	    /* deleted */
	IN_PERF_CACHE,	    /* replaced since it was recorded */
	PLACE_COUNT,
};

enum verdict {
	SAME_FILE,
	UNPROVEN,
	OTHER_FILE,
};

struct search {
	struct symbols *symbols;
	struct binary *binary;
	struct elf_file file;
	int failure; /* the most telling one so far */
	bool met_other_file;
	struct build_id other_id;
};

/* Under sudo, HOME may still be a user's. */
static int open_in_perf_cache(const struct search *search, struct stat *status)
{
	const struct build_id *id = &search->binary->build_id;
	const char *home = getenv("HOME");
	const struct build_id_text text = build_id_text(id);

	if (!home || !id->length)
		return -ENOENT;

	const int fd = path_open(status, 0, "%s/.debug/.build-id/%.2s/%s/elf", home, text.digits,
				 text.digits + 2);
	const char *objection = fd < 0 || geteuid() ? NULL : safe_path_objection(status, 0);
	if (!objection)
		return fd;
	symbols_warn(search->symbols, "the copy of %s in ~/.debug is not used: %s",
		     search->binary->path, objection);
	close(fd);
	return -EUNTRUSTED;
}

static int open_place(const struct search *search, enum place place, const struct holder *holder,
		      struct stat *status)
{
	const char *root = search->symbols->root;
	const char *path = search->binary->path;

	switch (place) {
	case AT_PATH:
		return path_open(status, 0, "%s", path);
	case UNDER_PROCESS_ROOT:
		return path_open(status, 0, "%s/proc/%d/root%s", root, holder->pid, path);
	case IN_MAP_FILES:
		return path_open(status, 0, "%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, root,
				 holder->pid, holder->start, holder->end);
	case AS_EXECUTABLE:
		return path_open(status, 0, "%s/proc/%d/exe", root, holder->pid);
	default:
		return open_in_perf_cache(search, status);
	}
}

static bool is_later(struct timespec time, int64_t than_ns)
{
	const struct timespec than = clock_timespec(than_ns);

	return than_ns && (time.tv_sec != than.tv_sec ? time.tv_sec > than.tv_sec
						      : time.tv_nsec > than.tv_nsec);
}

/* Without a build id, the inode has to do. */
static enum verdict judge_inode(const struct search *search, enum place place,
				const struct stat *status)
{
	const struct symbols_options *options = &search->symbols->options;
	const struct binary *binary = search->binary;
	const bool has_its_name = place == AT_PATH || place == UNDER_PROCESS_ROOT;

	/* On btrfs and overlayfs, stat() tells of another device, and may add high bits. */
	if (binary->inode && (uint32_t)status->st_ino == (uint32_t)binary->inode &&
	    (has_its_name || options->is_live || status->st_dev == binary->device))
		return is_later(status->st_mtim, options->recorded_ns) ? OTHER_FILE : SAME_FILE;
	if (place != AT_PATH || (binary->inode && (options->is_live || options->is_from_this_host)))
		return OTHER_FILE;
	return UNPROVEN;
}

static enum verdict judge(const struct search *search, enum place place, const struct stat *status)
{
	const struct build_id *wanted = &search->binary->build_id;

	if (!wanted->length)
		return judge_inode(search, place, status);
	return build_id_equals(wanted, &search->file.build_id) ? SAME_FILE : OTHER_FILE;
}

/* True with the file open. */
static bool try_place(struct search *search, enum place place, const struct holder *holder)
{
	struct stat status;
	const int fd = open_place(search, place, holder, &status);
	const int result = fd < 0 ? fd : elf_file_open(&search->file, fd);
	const enum verdict verdict = result < 0 ? OTHER_FILE : judge(search, place, &status);

	if (verdict == UNPROVEN)
		symbols_warn(search->symbols,
			     "%s was recorded without a build id: if this is another build, its "
			     "names are wrong",
			     search->binary->path);
	if (verdict != OTHER_FILE)
		return true;
	if (!result && place == AT_PATH) {
		search->met_other_file = true;
		search->other_id = search->file.build_id;
	}
	if (result < 0 && (place == AT_PATH || result == -ENOSYS))
		search->failure = result;
	if (fd >= 0)
		elf_file_close(&search->file);
	return false;
}

static void report_other_build(const struct search *search, const char *outcome)
{
	const struct build_id_text found = build_id_text(&search->other_id);

	symbols_warn(search->symbols, "%s has build id %.12s, not the recorded %.12s: %s",
		     search->binary->path, found.digits[0] ? found.digits : "none",
		     build_id_text(&search->binary->build_id).digits, outcome);
}

static void report_failure(const struct search *search)
{
	struct symbols *symbols = search->symbols;
	const char *path = search->binary->path;

	if (search->failure == -ENOSYS)
		symbols_warn(symbols, "no function names: this proctop was built without libelf");
	else if (search->met_other_file && search->binary->build_id.length)
		report_other_build(search, "its names are not used");
	else if (search->met_other_file)
		symbols_warn(symbols, "%s is not the file that ran: its names are not used", path);
	else
		symbols_warn(symbols, "no names for %s: %s", path,
			     search->failure == -EMEDIUMTYPE ? "not a regular file"
							     : error_name(search->failure));
}

static bool find_file(struct search *search)
{
	const struct holder *holders = search->binary->holders;

	for (enum place place = 0; place < PLACE_COUNT; place++) {
		const bool tries_both = place != AT_PATH && place != IN_PERF_CACHE &&
					holders[0].pid != holders[1].pid;

		if (!try_place(search, place, &holders[1]) &&
		    !(tries_both && try_place(search, place, &holders[0])))
			continue;
		if (place == IN_PERF_CACHE && search->met_other_file)
			report_other_build(search, "the names are from perf's copy in ~/.debug");
		return true;
	}
	report_failure(search);
	return false;
}

int file_read_names(struct symbols *symbols, struct binary *binary, struct elf_file *file)
{
	int result = elf_file_read_segments(file, &binary->segments);
	struct elf_file debug;

	if (!result && !file->has_full_table && debug_file_open(symbols, binary, file, &debug)) {
		result = elf_file_read_functions(&debug, &binary->table);
		elf_file_close(&debug);
	}
	if (!result)
		result = elf_file_read_functions(file, &binary->table);
	table_seal(&binary->table);
	if (!result)
		result = elf_file_read_stubs(file, &binary->table);
	if (!result)
		result = unwind_table_read(&binary->unwind, file);
	elf_file_close(file);
	return result;
}

static int close_for_lines(struct elf_file *file)
{
	const int fd = file->has_lines ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
	const int result = !file->has_lines ? -ENODATA : fd < 0 ? -errno : fd;

	elf_file_close(file);
	return result;
}

int file_open_lines(struct symbols *symbols, struct binary *binary)
{
	struct search search = { symbols, binary, .failure = -ENOENT };
	struct elf_file debug;

	if (!find_file(&search))
		return search.failure;
	if (search.file.has_lines || !debug_file_open(symbols, binary, &search.file, &debug))
		return close_for_lines(&search.file);
	elf_file_close(&search.file);
	return close_for_lines(&debug);
}

int file_load(struct symbols *symbols, struct binary *binary)
{
	struct search search = { symbols, binary, .failure = -ENOENT };

	return find_file(&search) ? file_read_names(symbols, binary, &search.file) : 0;
}

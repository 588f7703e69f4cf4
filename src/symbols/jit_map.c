/* /tmp/perf-PID.map, where Java, Node.js, Python and others name the code that they generate. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "binary.h"
#include "paths.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"
#include "proctop/base/safe_path.h"

enum {
	MOST_MAP_BYTES = 1 << 28,
	MOST_STATUS_BYTES = 1 << 20,
};

/* Asks a running process under what user it makes files, and what it calls itself. */
static void meet_process(const struct symbols *symbols, pid_t pid, struct map_state *map)
{
	char path[sizeof symbols->root + 32];
	struct buffer status = { 0 };

	string_printf(path, sizeof path, "%s/proc/%d/status", symbols->root, pid);
	file_read(AT_FDCWD, path, MOST_STATUS_BYTES, &status);
	for (struct span rest = buffer_span(&status); rest.length;) {
		struct span line = span_cut(&rest, '\n');
		const struct span key = span_word(&line);
		uint64_t numbers[33];
		const size_t count = span_numbers(&line, numbers, ARRAY_SIZE(numbers));

		if (count && span_is(key, "Uid:")) {
			map->owner = (uid_t)numbers[count - 1];
			map->inner_pid = pid;
		} else if (count && span_is(key, "NSpid:")) {
			map->inner_pid = (pid_t)numbers[count - 1];
		}
	}
	buffer_free(&status);
}

static int open_map(const struct symbols *symbols, const struct binary *binary, struct stat *status)
{
	const pid_t pid = binary->holders[0].pid;
	int fd = -ENOENT;

	if (binary->map.inner_pid)
		fd = path_open(status, O_NOFOLLOW, "%s/proc/%d/root/tmp/perf-%d.map", symbols->root,
			       pid, binary->map.inner_pid);
	if (fd >= 0 || fd == -EMEDIUMTYPE)
		return fd;
	return path_open(status, O_NOFOLLOW, "%s/tmp/perf-%d.map", symbols->root, pid);
}

/* Anyone can make files in /tmp. NULL for one that can be believed. */
static const char *objection_to(int fd, const struct stat *status, const struct map_state *map)
{
	if (fd < 0)
		return fd == -EMEDIUMTYPE ? "it is not a regular file" : error_name(fd);

	if (status->st_nlink > 1)
		return "it is a link to another file";
	return status->st_size > MOST_MAP_BYTES ? error_name(EFBIG)
						: safe_path_objection(status, map->owner);
}

static bool take_hex(struct span *line, uint64_t *number)
{
	struct span word = span_word(line);

	span_strip_prefix(&word, "0x");
	return span_to_hex(word, number);
}

/* "START SIZE NAME". Code is freed and its place reused, so a later line outranks an earlier. */
static int add_line(struct symbol_table *table, struct span line)
{
	struct symbol symbol = { .rank = RANK_LEAST_SIZED + (uint32_t)table->symbols.count };
	uint64_t size;

	if (!take_hex(&line, &symbol.start) || !take_hex(&line, &size) || !span_trim(line).length)
		return 0;
	symbol.end = symbol.start + size;
	return table_add_named(table, symbol, span_trim(line));
}

/* Goes on from where the last call ended. Returns 1, as the table has changed. */
static int read_lines(int fd, const struct stat *status, struct binary *binary)
{
	struct line_reader reader;
	struct map_state *map = &binary->map;
	struct span line;
	int result = 0;

	line_reader_start(&reader, fd);
	if (lseek(fd, (off_t)map->read_bytes, SEEK_SET) < 0)
		return -errno;
	while (!result && map->read_bytes < (uint64_t)status->st_size &&
	       (result = line_reader_next(&reader, &line)) > 0) {
		map->read_bytes += line.length + 1;
		result = add_line(&binary->table, line);
	}
	binary->table.is_ranked_everywhere = true;
	table_seal(&binary->table);
	return result < 0 ? result : 1;
}

static int read_changes(int fd, const struct stat *status, struct binary *binary)
{
	struct map_state *map = &binary->map;
	const bool is_same_file = status->st_ino == map->read.st_ino;

	if (is_same_file && status->st_size == map->read.st_size &&
	    status->st_mtime == map->read.st_mtime)
		return 0;
	/* Unless it has only grown, after a whole line, it is read anew. */
	if (!is_same_file || status->st_size <= map->read.st_size ||
	    map->read_bytes != (uint64_t)map->read.st_size) {
		table_free(&binary->table);
		map->read_bytes = 0;
	}
	map->read = *status;
	return read_lines(fd, status, binary);
}

int jit_map_load(struct symbols *symbols, struct binary *binary)
{
	struct stat status;
	int result = 0;

	if (symbols->options.is_live && !binary->map.inner_pid)
		meet_process(symbols, binary->holders[0].pid, &binary->map);

	const int fd = open_map(symbols, binary, &status);
	if (fd == -ENOENT)
		return 0;

	const char *objection = objection_to(fd, &status, &binary->map);
	if (objection)
		symbols_warn(symbols, "/tmp/perf-%d.map is not used: %s", binary->holders[0].pid,
			     objection);
	else
		result = read_changes(fd, &status, binary);
	file_close(fd);
	return result;
}

/* The separate file that holds the names of a stripped binary, where gdb would look for it. */
#include <limits.h>
#include <unistd.h>

#include "binary.h"
#include "paths.h"
#include "proctop/base/checksum.h"
#include "proctop/base/safe_path.h"

#define MOST_SUMMED_BYTES (INT64_C(4) << 30)

static uint32_t crc_of_file(int fd)
{
	char bytes[16384];
	uint32_t crc = 0;
	ssize_t length;

	for (off_t at = 0;
	     at < MOST_SUMMED_BYTES && (length = pread(fd, bytes, sizeof bytes, at)) > 0;
	     at += length)
		crc = checksum_add(crc, (struct span){ bytes, (size_t)length });
	return crc;
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *stripped)
{
	if (stripped->build_id.length)
		return build_id_equals(&debug->build_id, &stripped->build_id);
	return crc_of_file(debug->fd) == stripped->debug_link_crc;
}

/* A build id is easily copied. The binary's owner could have put any names in the binary itself. */
static const char *objection_to(const struct stat *debug, const struct elf_file *stripped)
{
	struct stat binary;

	if (geteuid())
		return NULL;
	return safe_path_objection(debug, fstat(stripped->fd, &binary) ? 0 : binary.st_uid);
}

struct debug_search {
	struct symbols *symbols;
	const struct binary *binary;
	const struct elf_file *stripped;
	struct elf_file *found;
};

static bool try_path(const struct debug_search *search, const char *path)
{
	struct stat status;
	const int fd = path_open(&status, 0, "%s", path);

	if (fd < 0)
		return false;

	const char *objection = objection_to(&status, search->stripped);
	if (objection) {
		symbols_warn(search->symbols, "the debug file %s is not used: %s", path, objection);
		close(fd);
		return false;
	}
	/* A link that has the binary's own name leads to the binary first. */
	if (!elf_file_open(search->found, fd) && search->found->has_full_table &&
	    (!search->stripped->has_full_table || search->found->has_lines)) {
		if (belongs_to(search->found, search->stripped))
			return true;
		symbols_warn(search->symbols,
			     "the debug file of %s is from another build: its names are not used",
			     search->binary->path);
	}
	elf_file_close(search->found);
	return false;
}

/* `system` stands for "/" in /usr/lib/debug, and `home` in the binary's own path. */
static bool try_tree(const struct debug_search *search, const char *system, const char *home)
{
	const char *const around_folder[][3] = {
		{ home, "", "" },
		{ home, "", "/.debug" },
		{ system, "/usr/lib/debug", "" },
	};
	const struct elf_file *stripped = search->stripped;
	const struct build_id_text id = build_id_text(&stripped->build_id);
	const char *own_path = search->binary->path;
	const char *slash = strrchr(own_path, '/');
	char path[PATH_MAX];

	string_printf(path, sizeof path, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", system,
		      id.digits, id.digits + 2);
	if (stripped->build_id.length && try_path(search, path))
		return true;
	for (size_t i = 0; slash && stripped->debug_link[0] && i < ARRAY_SIZE(around_folder); i++) {
		const char *const *parts = around_folder[i];

		string_printf(path, sizeof path, "%s%s%.*s%s/%s", parts[0], parts[1],
			      (int)(slash - own_path), own_path, parts[2], stripped->debug_link);
		if (try_path(search, path))
			return true;
	}
	return false;
}

bool debug_file_open(struct symbols *symbols, const struct binary *binary,
		     const struct elf_file *stripped, struct elf_file *debug)
{
	const struct debug_search search = { symbols, binary, stripped, debug };
	char container[sizeof symbols->root + 32];

	string_printf(container, sizeof container, "%s/proc/%d/root", symbols->root,
		      binary->holders[1].pid);
	return try_tree(&search, symbols->root, "") || try_tree(&search, container, container);
}

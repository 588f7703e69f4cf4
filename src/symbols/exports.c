#include "proctop/symbols/exports.h"

#include <errno.h>

#ifdef HAVE_LIBELF

#include <stdlib.h>

#include "elf_file.h"
#include "elf_sections.h"
#include "paths.h"

struct export_search {
	const char *const *names;
	uint64_t *offsets;
	size_t count;
	uint64_t base; /* the address of the file's first byte */
};

static void search_section(Elf *elf, const struct elf_section *section,
			   const struct export_search *search)
{
	Elf_Data *entries = section_data(section);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = section_string(elf, section->header.sh_link, entry.st_name);

		for (size_t j = 0; entry.st_shndx != SHN_UNDEF && j < search->count; j++)
			if (strcmp(name, search->names[j]) == 0)
				search->offsets[j] = entry.st_value - search->base;
	}
}

/* A program that is linked statically has only the full table. */
static void search_file(Elf *elf, const struct export_search *search)
{
	struct elf_section section = { 0 };
	struct elf_section table = { 0 };

	while (table.header.sh_type != SHT_DYNSYM && section_next(elf, &section))
		if (section.header.sh_type == SHT_DYNSYM || section.header.sh_type == SHT_SYMTAB)
			table = section;
	search_section(elf, &table, search);
}

int exports_find(int dir_fd, const char *path, const char *const *names, uint64_t *offsets,
		 size_t count)
{
	struct stat status;
	const int fd = path_open(&status, 0, "/proc/self/fd/%d/%s", dir_fd, path);
	segment_array segments = { 0 };
	struct elf_file file;

	if (fd < 0)
		return fd;

	int result = elf_file_open(&file, fd);
	if (result == 0)
		result = elf_file_read_segments(&file, &segments);
	if (result == 0 && (!segments.count || gelf_getclass(file.elf) != ELFCLASS64))
		result = -ENOEXEC;
	if (result == 0)
		search_file(file.elf,
			    &(struct export_search){ names, offsets, count,
						     segments.items[0].address -
							     segments.items[0].file_offset });
	free(segments.items);
	elf_file_close(&file);
	return result;
}

#else

int exports_find(int dir_fd, const char *path, const char *const *names, uint64_t *offsets,
		 size_t count)
{
	(void)dir_fd, (void)path, (void)names, (void)offsets, (void)count;
	return -ENOSYS;
}

#endif

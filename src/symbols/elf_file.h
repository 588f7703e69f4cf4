/* What names need from an ELF file. */
#pragma once

#include "proctop/base/mapping.h"
#include "table.h"

/* Where a piece of the file is loaded, before the whole is moved. */
struct segment {
	uint64_t file_offset;
	uint64_t length;
	uint64_t address;
};

typedef ARRAY_OF(struct segment) segment_array;

struct elf_file {
	struct Elf *elf;
	int fd;
	struct build_id build_id;
	bool has_full_table; /* it is not stripped */
	bool has_lines;
	char debug_link[256]; /* a file's name, or empty */
	uint32_t debug_link_crc;
};

/* Takes over the descriptor, even on failure. -ENOEXEC if it is no ELF; -ENOSYS without libelf. */
int elf_file_open(struct elf_file *file, int fd);
/* The same for an image that outlasts the file. */
int elf_file_open_image(struct elf_file *file, struct buffer *image);
/* Also after a failed open. */
void elf_file_close(struct elf_file *file);

int elf_file_read_segments(const struct elf_file *file, segment_array *segments);
int elf_file_read_functions(const struct elf_file *file, struct symbol_table *table);
/* Adds "NAME@plt" for the stubs that lead to other binaries, to a table that is sealed. */
int elf_file_read_stubs(const struct elf_file *file, struct symbol_table *table);

/* libelf's sections, with their headers and names at hand. A damaged one is an empty one. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "proctop/base/span.h"

enum {
	/* A sparse file can be of any size at no cost to its maker. */
	LARGEST_SECTION = 1 << 29
};

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

static inline Elf_Data *section_data(const struct elf_section *section)
{
	return section->header.sh_size > LARGEST_SECTION ? NULL
							 : elf_getdata(section->handle, NULL);
}

static inline struct span section_bytes(const struct elf_section *section)
{
	const Elf_Data *data = section_data(section);

	return data && data->d_buf ? (struct span){ data->d_buf, data->d_size } : span_of("");
}

/* Its name is not looked up. */
static inline struct elf_section section_at(Elf *elf, size_t index)
{
	struct elf_section section = { .handle = elf_getscn(elf, index), .name = "" };

	gelf_getshdr(section.handle, &section.header);
	return section;
}

/* The string at `place` in a section of strings. */
static inline const char *section_string(Elf *elf, size_t index, size_t place)
{
	const bool fits = section_at(elf, index).header.sh_size <= LARGEST_SECTION;
	const char *string = fits ? elf_strptr(elf, index, place) : NULL;

	return string ? string : "";
}

/* Start with all zeros. */
static inline bool section_next(Elf *elf, struct elf_section *section)
{
	size_t names = 0;

	section->handle = elf_nextscn(elf, section->handle);
	if (!gelf_getshdr(section->handle, &section->header))
		return false;
	elf_getshdrstrndx(elf, &names);
	section->name = section_string(elf, names, section->header.sh_name);
	return true;
}

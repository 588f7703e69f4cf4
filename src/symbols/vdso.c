/* The names of the code that the kernel maps into every process. */
#include <elf.h>
#include <link.h>
#include <sys/auxv.h>

#include "binary.h"

/* It is the same in all processes of one word size, so ours serves. */
static void copy_own_vdso(struct buffer *image)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

	if (header)
		buffer_add_span(image,
				(struct span){ (const char *)header,
					       header->e_shoff + (size_t)header->e_shnum *
									 header->e_shentsize });
}

static bool is_own_vdso(const struct symbols *symbols, const struct binary *binary,
			const struct elf_file *own)
{
	if ((binary->holders[0].start > UINT32_MAX) != (UINTPTR_MAX > UINT32_MAX))
		return false;
	if (binary->build_id.length)
		return build_id_equals(&binary->build_id, &own->build_id);
	return kernel_may_be_running(symbols);
}

int vdso_load(struct symbols *symbols, struct binary *binary)
{
	struct buffer image = { 0 };
	struct elf_file file;
	int result = 0;

	copy_own_vdso(&image);
	if (!elf_file_open_image(&file, &image) && is_own_vdso(symbols, binary, &file))
		result = file_read_names(symbols, binary, &file);
	else
		elf_file_close(&file);
	buffer_free(&image);
	return result;
}

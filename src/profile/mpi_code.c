#include "proctop/profile/mpi_code.h"

#include "proc_maps.h"
#include "proctop/base/bytes.h"

/* A file's name up to its first dot, or with a "*" the start of it. */
static const char mpi_libraries[] =
	"libmpi libmpi_* libmpich* libmpifort* libmpicxx* libmpl libopen-pal libopen-rte libmca_* "
	"mca_* libpmi* libucp libuct* libucs* libucc* libhcoll libsharp* libfabric libpsm* "
	"libpsmx* libverbs-* libshm-* libtcp-* libmlx* librxm-* libibverbs librdmacm libefa "
	"libcxi libugni libpami* libportals libxpmem libnccl*";
static const char system_libraries[] =
	"libc libc-* libpthread libpthread-* librt librt-* ld-* [vdso]";

static bool is_listed(const char *list, struct span name)
{
	for (struct span rest = span_of(list); rest.length;) {
		struct span word = span_word(&rest);
		const bool is_start = span_strip_suffix(&word, "*") && word.length <= name.length;

		if (span_equals(word, is_start ? (struct span){ name.at, word.length } : name))
			return true;
	}
	return false;
}

static enum code_kind kind_of_file(struct span path)
{
	while (span_has(path, '/'))
		span_cut(&path, '/');

	const struct span name = span_cut(&path, '.');
	if (is_listed(mpi_libraries, name))
		return CODE_MPI;
	return is_listed(system_libraries, name) ? CODE_SYSTEM : CODE_PROGRAM;
}

bool mpi_code_add(struct mpi_code *code, struct span line)
{
	struct mapping mapping;

	if (!maps_parse_line(line, &mapping))
		return true;

	const struct code_range range = { mapping.start, mapping.start + mapping.length,
					  kind_of_file(mapping.path) };
	code->has_mpi |= range.kind == CODE_MPI;
	return ARRAY_PUSH(&code->ranges, range);
}

static int compare_to_range(const void *key, const void *item)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct code_range *range = item;

	return address < range->start ? -1 : address >= range->end;
}

static enum code_kind kind_at(const struct mpi_code *code, uint64_t address)
{
	const struct code_range *range = ARRAY_FIND(&code->ranges, &address, compare_to_range);

	return range ? range->kind : CODE_UNMAPPED;
}

enum code_kind mpi_code_kind(const struct mpi_code *code, const struct thread_sample *sample)
{
	const enum code_kind own = kind_at(code, sample->address);

	/* Without frame pointers, the first word that points into other code is the best guess. */
	for (struct bytes stack = { .rest = sample->stack };
	     own == CODE_SYSTEM && stack.rest.length;) {
		const enum code_kind caller = kind_at(code, bytes_u64(&stack));

		if (caller == CODE_PROGRAM || caller == CODE_MPI)
			return caller;
	}
	return own;
}

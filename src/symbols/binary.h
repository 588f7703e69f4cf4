/* What the files of this layer share. */
#pragma once

#include <sys/stat.h>

#include "demangle.h"
#include "elf_file.h"
#include "proctop/base/thread.h"
#include "proctop/symbols/symbols.h"
#include "unwind_table.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_GENERATED,
	BINARY_KERNEL,
	BINARY_NAMELESS, /* such as [vsyscall] */
};

/* A process that maps the binary, and so leads to its file. */
struct holder {
	pid_t pid;
	uint64_t start;
	uint64_t end;
};

/* Of a JIT map. */
struct map_state {
	pid_t inner_pid; /* as the process knows itself; 0 until it was seen */
	uid_t owner;
	struct stat read; /* the file as it was when it was read */
	uint64_t read_bytes;
};

struct binary {
	/* These tell it from others; generated code, by the first holder too. */
	enum binary_kind kind;
	const char *path;
	uint64_t device;
	uint64_t inode;
	struct build_id build_id;

	const char *name;
	struct holder holders[2]; /* the first and the latest */
	bool is_loaded;
	struct symbol_table table;
	segment_array segments;
	struct unwind_table unwind;
	int lines_failure; /* why its source lines could not be read */
	struct map_state map;
	void *strings; /* a tsearch() tree that owns `path`, `name` and every name given out */
};

/* What a recording says of its kernel. */
struct recorded_kernel {
	char anchor[32]; /* a symbol, such as _text */
	uint64_t anchor_address;
	uint64_t shift; /* to the addresses of the running kernel */
};

struct symbols {
	struct symbols_options options; /* its strings are those below */
	char root[256];
	char kernel_release[72];
	void *binaries;			     /* a tsearch() tree that owns them */
	ARRAY_OF(struct binary *) generated; /* those whose JIT map was asked for */
	struct binary *kernel;
	struct recorded_kernel recorded_kernel;
	struct async_call *kernel_reading;
	struct demangler demangler;
	ARRAY_OF(char *) warnings;
};

/* Says nothing twice. */
__attribute__((format(printf, 2, 3))) void symbols_warn(struct symbols *symbols, const char *format,
							...);

/* The address that the binary's own tables use. False for an offset that is not loaded. */
bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address);

/* These fill the table, or warn. They return the failures that they have no words for. */
int file_load(struct symbols *symbols, struct binary *binary);
int vdso_load(struct symbols *symbols, struct binary *binary);
int kernel_load(struct symbols *symbols, struct binary *binary);
/* Again and again; 1 if the table has changed. */
int jit_map_load(struct symbols *symbols, struct binary *binary);

/* Fills the table from an open file, and closes that. */
int file_read_names(struct symbols *symbols, struct binary *binary, struct elf_file *file);
/* A descriptor of the binary or of its debug file, whichever has source lines; or -ENODATA. */
int file_open_lines(struct symbols *symbols, struct binary *binary);
/* True with a stripped binary's debug file open. */
bool debug_file_open(struct symbols *symbols, const struct binary *binary,
		     const struct elf_file *stripped, struct elf_file *debug);

/* False only where a recording names another release than the running one. */
bool kernel_may_be_running(const struct symbols *symbols);

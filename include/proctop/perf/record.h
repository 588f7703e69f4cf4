/* The records of a ring buffer or a perf.data file: bytes in, structs out. */
#pragma once

#include <elf.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/mapping.h"
#include "proctop/base/span.h"

/* The processor of this build, as ELF numbers them, and the registers that unwinding needs. */
#if defined __x86_64__ && defined __LP64__
#define OWN_MACHINE EM_X86_64
#define OWN_REGISTER_MASK UINT64_C(0xff01ff)
#elif defined __aarch64__
#define OWN_MACHINE EM_AARCH64
#define OWN_REGISTER_MASK UINT64_C(0x1ffffffff)
#else
#define OWN_MACHINE EM_NONE
#define OWN_REGISTER_MASK UINT64_C(0)
#endif

/* What of an event's attributes shapes its records. */
struct record_format {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t period; /* of samples that do not state their own */
	uint64_t register_mask;
	uint64_t branch_type;
	bool has_trailer;	/* sample_id_all */
	bool has_member_counts; /* each sample reads a group, as with perf's {a,b}:S */
};

enum record_kind {
	RECORD_OTHER, /* of no use to a profile */
	RECORD_SAMPLE,
	RECORD_MAPPING, /* executable ones only; in CPU_MODE_KERNEL, the kernel or a module */
	RECORD_NAME,
	RECORD_FORK, /* a new thread too: then pid is parent_pid */
	RECORD_EXIT,
	RECORD_LOST,
};

enum cpu_mode {
	CPU_MODE_USER,
	CPU_MODE_KERNEL,
	CPU_MODE_OTHER, /* a guest or a hypervisor, whose addresses are not ours to name */
};

/* The registers and the top of the stack in user mode. They lie this far past the stack's start. */
struct user_state {
	uint64_t register_mask; /* in perf's numbering; 0 with no state, or that of a 32-bit task */
	uint16_t registers_at;
	uint16_t copy_at;
	uint16_t copy_length;
};

struct record_sample {
	uint64_t address;
	uint64_t period;   /* its weight: perf's shares are shares of this */
	struct span stack; /* for stack_walk_start(); empty without call graphs */
	struct user_state user;
};

/* A word for each bit of the mask, from the lowest. */
static inline struct span sample_registers(const struct record_sample *sample)
{
	return (struct span){ sample->stack.at + sample->user.registers_at,
			      sizeof(uint64_t) *
				      (size_t)__builtin_popcountll(sample->user.register_mask) };
}

/* From the stack pointer up. */
static inline struct span sample_stack_copy(const struct record_sample *sample)
{
	return (struct span){ sample->stack.at + sample->user.copy_at, sample->user.copy_length };
}

struct record_name {
	struct span text;
	bool is_exec;
};

struct record_fork {
	pid_t parent_pid;
	pid_t parent_tid;
	bool is_synthetic; /* perf's note of a task that was there: it inherits no mappings */
};

/* Its spans point into the bytes that it was decoded from. */
struct record {
	enum record_kind kind;
	enum cpu_mode mode;
	pid_t pid; /* these three are -1 where the format lacks them */
	pid_t tid;
	int cpu;
	unsigned int event; /* in a perf.data file, the index of its event; else 0 */
	uint64_t time_ns;   /* 0 where the format lacks it */
	union {
		struct record_sample sample;
		struct mapping mapping;
		struct record_name name;
		struct record_fork fork;
		uint64_t lost_samples;
	};
};

struct record_format record_format_of(const struct perf_event_attr *attr);

/* `bytes` is one whole record, header included, at any alignment. -EBADMSG if it is too short. */
int record_decode(const struct record_format *format, struct span bytes, struct record *record);

/* The id of the event that wrote a record, or 0. All events of a file keep it in the same place. */
uint64_t record_event_id(const struct record_format *format, struct span bytes);

struct member_count {
	uint64_t id;
	uint64_t count;
};

struct count_walk {
	struct span rest;
	uint64_t read_format;
};

/* Of a sample that record_decode() has accepted, in a format that has member counts. */
struct count_walk count_walk_start(const struct record_format *format, struct span bytes);
bool count_walk_next(struct count_walk *walk, struct member_count *member);

struct stack_frame {
	uint64_t address;
	enum cpu_mode mode;
};

/* Goes from the sampled function out to its callers, whose addresses are return addresses. */
struct stack_walk {
	struct span rest;
	enum cpu_mode mode;
};

static inline struct stack_walk stack_walk_start(const struct record *record)
{
	return (struct stack_walk){ record->sample.stack, record->mode };
}

static inline bool stack_walk_next(struct stack_walk *walk, struct stack_frame *frame)
{
	while (walk->rest.length) {
		uint64_t word;

		memcpy(&word, walk->rest.at, sizeof word);
		walk->rest.at += sizeof word;
		walk->rest.length -= sizeof word;
		if (word < (uint64_t)PERF_CONTEXT_MAX) {
			*frame = (struct stack_frame){ word, walk->mode };
			return true;
		}
		if (word == (uint64_t)PERF_CONTEXT_KERNEL)
			walk->mode = CPU_MODE_KERNEL;
		else
			walk->mode = word == (uint64_t)PERF_CONTEXT_USER ? CPU_MODE_USER
									 : CPU_MODE_OTHER;
	}
	return false;
}

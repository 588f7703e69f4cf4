/* The table of rules, and the names in the findings' sentences. */
#include <string.h>

#include "proctop/base/buffer.h"
#include "rules.h"

const struct rule *rule_of(enum finding_kind kind)
{
	static const struct rule rules[FINDING_KIND_COUNT] = {
		[FINDING_OOM_KILL] = { rule_oom_kill, .raise_s = 0, .clear_s = 300 },
		[FINDING_KILLED] = { rule_killed, .raise_s = 0, .clear_s = 60 },
		[FINDING_MEMORY_NEAR_LIMIT] = { rule_memory_near_limit, 3, 10,
						.trusts_one_sample = true },
		/* This and `blocked` go by how long the wait itself has been seen. */
		[FINDING_DEADLOCK] = { rule_deadlock, .raise_s = 0, .clear_s = 3,
				       .holds_back = true },
		[FINDING_STOPPED] = { rule_stopped, .raise_s = 5, .clear_s = 3,
				      .holds_back = true },
		[FINDING_STUCK] = { rule_stuck, 8, 3, .trusts_one_sample = true,
				    .holds_back = true },
		[FINDING_BLOCKED] = { rule_blocked, .raise_s = 0, .clear_s = 3,
				      .holds_back = true },
		[FINDING_FILESYSTEM_FULL] = { rule_filesystem_full, 4, 15,
					      .trusts_one_sample = true },
		[FINDING_MEMORY_GROWTH] = { rule_memory_growth, 1, 15, .trusts_one_sample = true },
		[FINDING_SWAPPING] = { rule_swapping, 5, 15, .holds_back = true },
		[FINDING_CPU_THROTTLED] = { rule_cpu_throttled, 5, 10, .trusts_one_sample = true,
					    .holds_back = true },
		[FINDING_CPU_CONFINED] = { rule_cpu_confined, 4, 10, .trusts_one_sample = true,
					   .holds_back = true },
		[FINDING_CPU_SHARED] = { rule_cpu_shared, .raise_s = 5, .clear_s = 10,
					 .holds_back = true },
		[FINDING_STRAGGLER] = { rule_straggler, 4, 10, .trusts_one_sample = true },
		[FINDING_SMALL_IO] = { rule_small_io, .raise_s = 5, .clear_s = 10 },
		[FINDING_GPU_LOST] = { rule_gpu_lost, .raise_s = 0, .clear_s = 10 },
		[FINDING_GPU_MEMORY_FULL] = { rule_gpu_memory_full, .raise_s = 5, .clear_s = 10 },
		/* The rule itself says when growth has lasted. */
		[FINDING_GPU_MEMORY_GROWTH] = { rule_gpu_memory_growth, .raise_s = 60,
						.clear_s = 0 },
		[FINDING_GPU_THROTTLED] = { rule_gpu_throttled, .raise_s = 5, .clear_s = 10 },
		[FINDING_GPU_STARVED] = { rule_gpu_starved, .raise_s = 10, .clear_s = 10,
					  .holds_back = true },
		[FINDING_GPU_IDLE] = { rule_gpu_idle, .raise_s = 10, .clear_s = 5 },
		[FINDING_GPU_STRAY] = { rule_gpu_stray, .raise_s = 10, .clear_s = 5 },
		[FINDING_CPU_IDLE_ALLOCATION] = { rule_cpu_idle_allocation, .raise_s = 10,
						  .clear_s = 10 },
	};

	return &rules[kind];
}

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		FINDING_KINDS(AS_NAME)
#undef AS_NAME
	};

	return names[kind];
}

/* Whole characters, and few enough that no name can push the rest of a sentence out. */
static struct span start_of(const char *text)
{
	size_t length = strnlen(text, 48);

	while ((text[length] & 0xC0) == 0x80)
		length--;
	return (struct span){ text, length };
}

struct name name_of_host(const struct interval *interval)
{
	struct name name;

	span_copy(start_of(interval->host ? text_chars(interval->host->name) : ""), name.text,
		  sizeof name.text);
	return name;
}

struct name name_of_process(const struct task *process)
{
	struct name name;

	span_copy(start_of(text_chars(process->texts[TEXT_NAME])), name.text, sizeof name.text);
	if (process->id.pid) /* ended processes may have been summed */
		string_append(name.text, sizeof name.text, " (%d%s)", process->id.pid,
			      task_rank_suffix(process).text);
	return name;
}

struct name name_of_mount(const struct entity *filesystem)
{
	struct name name;

	span_copy(start_of(text_chars(filesystem->name)), name.text, sizeof name.text);
	return name;
}

struct name name_of_allocation(const struct entity *allocation)
{
	const char *id = text_chars(allocation->name);
	const char *noun = allocation->kind == ENTITY_STEP ? "step" : "job";
	struct name name;

	if (allocation->kind == ENTITY_GPU) {
		string_printf(name.text, sizeof name.text, "GPU %s", gpu_label(allocation).text);
		return name;
	}
	if (allocation->kind == ENTITY_CGROUP) {
		noun = "cgroup";
		if (strlen(id) > 24 && strrchr(id, '/'))
			id = strrchr(id, '/') + 1;
	} else if (!allocation_is_batch(allocation)) {
		noun = allocation->kind == ENTITY_JOB && allocation->number == JOB_KUBERNETES
			       ? "pod"
			       : "container";
	}
	string_printf(name.text, sizeof name.text, "%s %.*s", noun, SPAN_ARG(start_of(id)));
	return name;
}

struct name name_of_subject(struct finding_subject subject)
{
	if (subject.allocation)
		return name_of_allocation(subject.allocation);
	if (subject.group == GROUP_OF_HOST)
		return (struct name){ "node" };

	struct name name = name_of_process(subject.process);
	if (subject.group)
		string_append(name.text, sizeof name.text, " and others");
	return name;
}

struct name name_of_mem_limit(struct mem_limit mem_limit, struct finding_subject subject)
{
	const struct label limit = bytes(mem_limit.limit);
	const char *noun = mem_limit.field == ALLOC_MEM_HIGH	  ? "memory.high"
			   : mem_limit.field == ALLOC_MEMSW_LIMIT ? "limit on memory and swap"
								  : "limit";
	struct name name;

	if (mem_limit.kind == MEM_LIMIT_HOST || mem_limit.kind == MEM_LIMIT_COMMIT)
		string_printf(name.text, sizeof name.text, "the node's %s%s", limit.text,
			      mem_limit.kind == MEM_LIMIT_COMMIT ? " commit limit" : "");
	else if (mem_limit.kind != MEM_LIMIT_ALLOCATION)
		string_printf(name.text, sizeof name.text, "its %s limit (ulimit -%c)", limit.text,
			      mem_limit.kind == MEM_LIMIT_DATA ? 'd' : 'v');
	else if (mem_limit.allocation == subject.allocation)
		string_printf(name.text, sizeof name.text, "its %s %s", limit.text, noun);
	else
		string_printf(name.text, sizeof name.text, "the %s %s of %s", limit.text, noun,
			      name_of_allocation(mem_limit.allocation).text);
	return name;
}

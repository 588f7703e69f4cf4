#include "rules.h"

#include <string.h>

#include "proctop/base/buffer.h"

const struct rule *rule_of(enum finding_kind kind)
{
	static const struct rule rules[FINDING_KIND_COUNT] = {
		[FINDING_OOM_KILL] = { rule_oom_kill, .raise_s = 0, .clear_s = 300 },
		[FINDING_MEMORY_NEAR_LIMIT] = { rule_memory_near_limit, 3, 10,
						.trusts_one_sample = true },
		[FINDING_STUCK] = { rule_stuck, 8, 3, .trusts_one_sample = true,
				    .holds_back = true },
		[FINDING_MEMORY_GROWTH] = { rule_memory_growth, 1, 15, .trusts_one_sample = true },
		[FINDING_SWAPPING] = { rule_swapping, 5, 15, .holds_back = true },
		[FINDING_CPU_THROTTLED] = { rule_cpu_throttled, 5, 10, .trusts_one_sample = true,
					    .holds_back = true },
		[FINDING_CPU_CONFINED] = { rule_cpu_confined, 4, 10, .trusts_one_sample = true,
					   .holds_back = true },
		[FINDING_SMALL_IO] = { rule_small_io, 5, 10 },
		[FINDING_CPU_IDLE_ALLOCATION] = { rule_cpu_idle_allocation, 10, 10 },
	};

	return &rules[kind];
}

/* Whole characters, and few enough that no name can push the rest of a sentence out. */
static struct span start_of(const char *text)
{
	size_t length = strnlen(text, 48);

	while ((text[length] & 0xC0) == 0x80)
		length--;
	return (struct span){ text, length };
}

struct name name_of_host(const struct frame *frame)
{
	struct name name;

	span_copy(start_of(frame->host ? text_chars(frame->host->name) : ""), name.text,
		  sizeof name.text);
	return name;
}

struct name name_of_process(const struct task *process)
{
	struct name name;

	string_printf(name.text, sizeof name.text, "%.*s (%d)",
		      SPAN_ARG(start_of(text_chars(process->texts[TEXT_NAME]))), process->id.pid);
	return name;
}

struct name name_of_holder(const struct item *holder)
{
	const char *id = text_chars(holder->name);
	const char *noun = holder->kind == ITEM_STEP ? "step" : "job";
	struct name name;

	if (holder->kind == ITEM_CGROUP) {
		noun = "cgroup";
		if (strlen(id) > 24 && strrchr(id, '/'))
			id = strrchr(id, '/') + 1;
	} else if (!holder_is_batch(holder)) {
		noun = holder->kind == ITEM_JOB && holder->number == JOB_KUBERNETES ? "pod"
										    : "container";
	}
	string_printf(name.text, sizeof name.text, "%s %.*s", noun, SPAN_ARG(start_of(id)));
	return name;
}

struct name name_of_concern(struct concern concern)
{
	if (concern.holder)
		return name_of_holder(concern.holder);
	if (concern.group == GROUP_OF_NODE)
		return (struct name){ "node" };

	struct name name = name_of_process(concern.process);
	if (concern.group)
		string_append(name.text, sizeof name.text, " and others");
	return name;
}

struct name name_of_ceiling(struct ceiling ceiling, struct concern concern)
{
	const struct label limit = bytes(ceiling.limit);
	const char *noun = ceiling.field == ALLOC_MEM_HIGH	? "memory.high"
			   : ceiling.field == ALLOC_MEMSW_LIMIT ? "limit on memory and swap"
								: "limit";
	struct name name;

	if (ceiling.kind == CEILING_NODE || ceiling.kind == CEILING_COMMIT)
		string_printf(name.text, sizeof name.text, "the node's %s%s", limit.text,
			      ceiling.kind == CEILING_COMMIT ? " commit limit" : "");
	else if (ceiling.kind != CEILING_HOLDER)
		string_printf(name.text, sizeof name.text, "its %s limit (ulimit -%c)", limit.text,
			      ceiling.kind == CEILING_DATA ? 'd' : 'v');
	else if (ceiling.holder == concern.holder)
		string_printf(name.text, sizeof name.text, "its %s %s", limit.text, noun);
	else
		string_printf(name.text, sizeof name.text, "the %s %s of %s", limit.text, noun,
			      name_of_holder(ceiling.holder).text);
	return name;
}

#include "builtin.h"

#include "proctop/base/buffer.h"

#include "machine.h"

enum {
	SPELLING_LIMIT = 5,
	/* Where a generic event's config names one of a hybrid processor's PMUs. */
	PMU_TYPE_SHIFT = 32,
	CACHE_OPERATION_SHIFT = 8,
	CACHE_RESULT_SHIFT = 16,
	SOFTWARE_CGROUP_SWITCHES = 11, /* in the headers since Linux 5.13 */
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct named {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
	const char *description;
} named[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions completed" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "cache accesses, usually last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "cache misses, usually last level" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches completed" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles waiting for instructions" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles waiting for data or execution units" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the nominal frequency" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time by the CPU's own timer" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "context switches" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU" },
	{ "cgroup-switches", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_CGROUP_SWITCHES,
	  "context switches to another cgroup" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions emulated" },
};

/* One part of a cache event's name. Its index is the kernel's number; the usual spelling leads. */
struct spellings {
	const char *words[SPELLING_LIMIT];
	const char *description;
};

static const struct spellings caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, "level 1 data cache" },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, "level 1 instruction cache" },
	{ { "LLC", "L2" }, "last level cache" },
	{ { "dTLB", "d-tlb", "Data-TLB" }, "data TLB" },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, "instruction TLB" },
	{ { "branch", "bpu", "btb", "bpc" }, "branch predictor" },
	{ { "node" }, "memory of the local NUMA node" },
};

static const struct spellings operations[] = {
	{ .words = { "load", "loads", "read" } },
	{ .words = { "store", "stores", "write" } },
	{ .words = { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
};

static const struct spellings results[] = {
	{ .words = { "refs", "Reference", "ops", "access" } },
	{ .words = { "misses", "miss" } },
};

static struct builtin cache_event(size_t cache, size_t operation, size_t result)
{
	const bool is_miss = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
	struct builtin builtin = {
		.type = PERF_TYPE_HW_CACHE,
		.config = cache | operation << CACHE_OPERATION_SHIFT | result << CACHE_RESULT_SHIFT,
		.description = caches[cache].description,
	};

	string_printf(builtin.name, sizeof builtin.name, "%s-%s%s", caches[cache].words[0],
		      operations[operation].words[is_miss ? 0 : 1], is_miss ? "-misses" : "");
	return builtin;
}

static struct builtin named_event(const struct named *entry)
{
	struct builtin builtin = { "", entry->type, entry->config, entry->description };

	span_copy(span_of(entry->name), builtin.name, sizeof builtin.name);
	return builtin;
}

bool builtin_at(size_t index, struct builtin *builtin)
{
	const size_t per_cache = ARRAY_SIZE(operations) * ARRAY_SIZE(results);

	if (index < ARRAY_SIZE(named)) {
		*builtin = named_event(&named[index]);
		return true;
	}
	index -= ARRAY_SIZE(named);
	if (index >= ARRAY_SIZE(caches) * per_cache)
		return false;
	*builtin = cache_event(index / per_cache, index % per_cache / ARRAY_SIZE(results),
			       index % ARRAY_SIZE(results));
	return true;
}

/* Takes a word that a dash or the end follows. */
static bool take_word(struct span *rest, const char *word)
{
	const struct span start = { rest->at, MIN(span_of(word).length, rest->length) };
	struct span after = span_after(*rest, start.length);

	if (!span_is_any_case(start, word) ||
	    (after.length && !(span_strip_prefix(&after, "-") && after.length)))
		return false;
	*rest = after;
	return true;
}

static bool take_part(struct span *rest, const struct spellings *parts, size_t count, size_t *index)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < SPELLING_LIMIT && parts[i].words[j]; j++) {
			if (take_word(rest, parts[i].words[j])) {
				*index = i;
				return true;
			}
		}
	}
	return false;
}

/* As for perf, the operation defaults to loads and the result to accesses. */
static bool find_cache_event(struct span name, struct builtin *builtin)
{
	size_t cache = 0;
	size_t operation = PERF_COUNT_HW_CACHE_OP_READ;
	size_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;

	if (!take_part(&name, caches, ARRAY_SIZE(caches), &cache))
		return false;
	(void)take_part(&name, operations, ARRAY_SIZE(operations), &operation);
	(void)take_part(&name, results, ARRAY_SIZE(results), &result);
	*builtin = cache_event(cache, operation, result);
	return !name.length;
}

static bool find_named_event(struct span name, struct builtin *builtin)
{
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (span_is_any_case(name, named[i].name) ||
		    (named[i].alias && span_is_any_case(name, named[i].alias))) {
			*builtin = named_event(&named[i]);
			return true;
		}
	}
	return false;
}

bool builtin_find(const struct perf_host *host, struct span name, struct event *event)
{
	struct builtin builtin;
	uint64_t config;

	if (find_named_event(name, &builtin) || find_cache_event(name, &builtin)) {
		builtin_encode(host, builtin.type, builtin.config, event);
		return true;
	}
	if (!span_strip_prefix(&name, "r"))
		return false;
	span_strip_prefix(&name, "0x");
	if (!span_to_hex(name, &config))
		return false;
	builtin_encode(host, PERF_TYPE_RAW, config, event);
	return true;
}

static void set_usual_name(uint32_t type, uint64_t config, struct event *event)
{
	struct builtin builtin;

	for (size_t i = 0; builtin_at(i, &builtin); i++) {
		if (builtin.type == type && builtin.config == config) {
			span_copy(span_of(builtin.name), event->base, sizeof event->base);
			return;
		}
	}
}

void builtin_describe(struct event *event)
{
	const struct event_code *code = &event->codes[0];
	const uint64_t config = code->config[0];

	set_usual_name(code->type, config, event);
	if (code->type == PERF_TYPE_TRACEPOINT || config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	    config == PERF_COUNT_SW_CPU_MIGRATIONS || config == SOFTWARE_CGROUP_SWITCHES) {
		event->user_share = EVENT_USER_NONE;
	} else if (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK) {
		event->user_share = EVENT_USER_ALL;
		event->scale = 1e-9;
		span_copy(span_of("s"), event->unit, sizeof event->unit);
	}
}

static struct event_code core_code(const struct perf_host *host, uint32_t pmu, uint32_t type,
				   uint64_t config)
{
	struct event_code code = { .type = type, .pmu = pmu, .config = { config } };

	if (host->core_count > 1 && type == PERF_TYPE_RAW)
		code.type = pmu;
	else if (host->core_count > 1)
		code.config[0] |= (uint64_t)pmu << PMU_TYPE_SHIFT;
	return code;
}

void builtin_encode(const struct perf_host *host, uint32_t type, uint64_t config,
		    struct event *event)
{
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
		event->source = EVENT_SOURCE_KERNEL;
		event->codes[0] = (struct event_code){ type, type, { config } };
		event->code_count = 1;
		builtin_describe(event);
		return;
	}
	set_usual_name(type, config, event);
	event->source = EVENT_SOURCE_CORE;
	event->refusal = host->core_count ? REFUSAL_NONE : REFUSAL_NO_PMU;
	event->code_count = host->core_count;
	for (size_t i = 0; i < host->core_count; i++)
		event->codes[i] = core_code(host, host->cores[i].type, type, config);
}

void builtin_offer(struct nearest *nearest)
{
	struct builtin builtin;

	for (size_t i = 0; builtin_at(i, &builtin); i++)
		nearest_offer(nearest, builtin.name);
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i].alias)
			nearest_offer(nearest, named[i].alias);
}

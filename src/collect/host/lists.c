/* The lists of CPUs, disks and interfaces. What sysfs says of each is kept between samples. */
#include <errno.h>

#include "host.h"
#include "nvme_paths.h"

_Static_assert(sizeof(struct sysfs_search) <= QUICK_DATA_LIMIT,
	       "a quick read cannot hold a search");

static const struct {
	enum list_id id;
	int (*parse)(struct span text, struct entity_list *list);
} kinds[] = {
	[HOST_STAT] = { LIST_CPUS, cpu_times_parse },
	[HOST_DISKSTATS] = { LIST_DISKS, diskstats_parse },
	[HOST_NET_DEV] = { LIST_INTERFACES, net_dev_parse },
};

static void inherit(struct entity *entity, const struct entity *described, unsigned field)
{
	if (described && entity_has(described, field))
		entity_set(entity, field, described->fields[field]);
}

/* `known` is the entity in the sample before. Either that or `described` may be NULL. */
static void describe(struct entity *entity, const struct entity *described,
		     const struct entity *known)
{
	if (entity->kind == ENTITY_CPU) {
		inherit(entity, described, CPU_SOCKET);
		inherit(entity, described, CPU_NUMA_NODE);
		return;
	}
	inherit(entity, described, DEVICE_RANK);
	/* A counter that moves is not turned off. */
	if (!known || (entity->fields[DEVICE_READ] == known->fields[DEVICE_READ] &&
		       entity->fields[DEVICE_WRITE] == known->fields[DEVICE_WRITE]))
		inherit(entity, described, DEVICE_GAP);
}

static bool needs_search(const struct list_draft *draft, const struct entity_list *before,
			 const struct entity *known)
{
	if (!known)
		return true;
	if (known->kind == ENTITY_CPU)
		return draft->had_hung && !entity_has(known, CPU_SOCKET);
	/* A device can be enslaved, or its statistics turned off; but virtual interfaces come in
	 * thousands. */
	return draft->list->read_ns / OLDEST_VALUE_NS != before->read_ns / OLDEST_VALUE_NS &&
	       (known->kind == ENTITY_DISK || known->fields[DEVICE_RANK] != RANK_VIRTUAL);
}

static const struct entity *described_before(const struct list_draft *draft,
					     const struct entity_list *before)
{
	const struct entity *known =
		entity_list_find(before, &draft->list->all.items[draft->cursor], draft->cursor);

	return known && (known->kind == ENTITY_CPU || entity_has(known, DEVICE_RANK)) ? known
										      : NULL;
}

static void conclude_devices(struct host_reader *host, struct entity_list *list)
{
	context_check(&host->context, nvme_sum_paths(list));
	for (size_t i = 0; i < list->all.count; i++) {
		struct entity *device = &list->all.items[i];

		/* Without every rank, the node's total could count a byte twice. */
		if (!entity_has(device, DEVICE_RANK))
			list->status = STATUS_BLOCKED;
		for (unsigned field = DEVICE_READ;
		     device->fields[DEVICE_GAP] && field <= DEVICE_WAIT_MS; field++)
			entity_unset(device, field);
	}
}

static void finish_search(struct provider_context *context, const struct quick_read *read,
			  int result, struct span text);

/* Describes the entities in turn; stops where sysfs must be asked, and finish_search() goes on. */
static void describe_rest(struct host_reader *host, struct list_draft *draft)
{
	const bool is_of_cpus = draft == &host->drafts[HOST_STAT];
	struct entity_list **before = &host->lists[kinds[draft - host->drafts].id];

	for (; draft->list && draft->cursor < draft->list->all.count; draft->cursor++) {
		struct entity *entity = &draft->list->all.items[draft->cursor];
		const struct entity *known = described_before(draft, *before);

		if (!needs_search(draft, *before, known)) {
			describe(entity, known, known);
			continue;
		}
		draft->search.root_fd = host->context.root_fd;
		draft->search.entity =
			(struct entity){ .kind = entity->kind, .number = entity->number };
		span_copy(span_of(text_chars(entity->name)), draft->search.name,
			  sizeof draft->search.name);
		context_read(&host->context,
			     (struct quick_read){
				     finish_search,
				     .file = is_of_cpus ? HOST_CPU_TOPOLOGY : HOST_DEVICE_RANKS,
				     .call = is_of_cpus ? cpu_search : device_search,
				     .data = &draft->search, .size = sizeof draft->search });
		return;
	}
	if (draft->list && !is_of_cpus)
		conclude_devices(host, draft->list);
	entity_list_drop(*before);
	*before = draft->list;
	draft->list = NULL;
}

static void finish_search(struct provider_context *context, const struct quick_read *read,
			  int result, struct span text)
{
	struct host_reader *host = host_of(context);
	struct list_draft *draft = CONTAINER_OF(read->data, struct list_draft, search);
	const struct entity *known =
		described_before(draft, host->lists[kinds[draft - host->drafts].id]);

	(void)text;
	draft->has_hung |= result < 0;
	describe(&draft->list->all.items[draft->cursor++],
		 result < 0 ? known : &draft->search.entity, known);
	describe_rest(host, draft);
}

void list_take(struct host_reader *host, enum host_file file, int result, struct span text)
{
	struct list_draft *draft = &host->drafts[file];

	entity_list_drop(draft->list); /* left by a sample that ran out of memory */
	draft->list = entity_list_new();
	draft->cursor = 0;
	draft->had_hung = draft->has_hung;
	draft->has_hung = false;
	if (context_check(&host->context, draft->list ? 0 : -ENOMEM) == 0) {
		draft->list->status = status_of_errno(result);
		draft->list->read_ns = host->context.now_ns();
		context_check(&host->context, kinds[file].parse(text, draft->list));
	}
	describe_rest(host, draft);
}

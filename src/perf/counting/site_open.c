#include <errno.h>
#include <stdlib.h>

#include "perf/events/machine.h"
#include "site.h"

struct site_builder {
	struct site *site;
	struct opener *opener;
	const struct event_list *events;
	enum refusal failure; /* of the whole site */
};

/* The group that is taking members, and the PMU that they are for. */
struct site_draft {
	struct group group;
	uint32_t pmu;
};

/* The mask is tested afresh at each step, so the body may take events out of it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name to declare */
#define FOR_EACH_EVENT(index, mask)                            \
	for (unsigned index = 0; index < EVENT_LIMIT; index++) \
		if ((mask)&event_bit(index))
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct event_code *code_for(const struct event *event, uint32_t pmu)
{
	if (event->source == EVENT_SOURCE_KERNEL)
		return &event->codes[0];
	for (size_t i = 0; i < event->code_count; i++)
		if (event->codes[i].pmu == pmu)
			return &event->codes[i];
	return NULL;
}

/* Counting the rest would set events of some threads or CPUs against those of others. */
static bool ends_site(enum refusal refusal)
{
	return refusal == REFUSAL_GONE || refusal == REFUSAL_DESCRIPTORS ||
	       refusal == REFUSAL_NO_MEMORY || refusal == REFUSAL_NO_CGROUP ||
	       refusal == REFUSAL_CHURN;
}

static void record(struct site_builder *builder, unsigned index, struct counter counter)
{
	struct site_counts *counts = &builder->site->counts[index];

	if (counter.fd >= 0)
		counts->user_only = counter.refusal;
	else if (ends_site(counter.refusal))
		builder->failure = counter.refusal;
	else if (!counts->gap || counts->gap == REFUSAL_NO_EVENT)
		counts->gap = counter.refusal;
}

static struct counter add(struct site_builder *builder, struct site_draft *draft, unsigned index)
{
	const struct event *event = &builder->events->events[index];

	return group_add(&draft->group, builder->opener, builder->site->target, event,
			 code_for(event, draft->pmu), index);
}

/* Hands the draft's group to the site, and leaves the draft empty. */
static void finish(struct site_builder *builder, struct site_draft *draft)
{
	struct group *group = &draft->group;

	if (group->members.count && !builder->failure &&
	    !ARRAY_PUSH(&builder->site->groups, *group))
		builder->failure = REFUSAL_NO_MEMORY;
	if (!group->members.count || builder->failure) {
		group_truncate(group, builder->opener, 0);
		return;
	}
	for (size_t i = 0; i < group->members.count; i++)
		builder->site->counted |= event_bit(group->members.items[i].event);
	*group = (struct group){ 0 };
}

/* A full group and a bad event give the same errors; only the bad event also fails alone. */
static bool lacked_room(struct site_builder *builder, const struct site_draft *draft,
			unsigned index, int error)
{
	struct site_draft alone = { .pmu = draft->pmu };

	if (!draft->group.members.count || (error != -EINVAL && error != -ENOSPC))
		return false;
	const bool opens_alone = add(builder, &alone, index).fd >= 0;
	group_truncate(&alone.group, builder->opener, 0);
	return opens_alone;
}

/* Adds events until one finds no room, and returns that one and those after it. */
static event_mask fill(struct site_builder *builder, struct site_draft *draft, event_mask events)
{
	FOR_EACH_EVENT(index, events)
	{
		if (builder->failure)
			return 0;
		if (builder->opener->avoids_groups)
			finish(builder, draft);

		const struct counter counter = add(builder, draft, index);
		if (counter.fd < 0 && lacked_room(builder, draft, index, counter.fd))
			return events;
		record(builder, index, counter);
		events &= ~event_bit(index);
	}
	return 0;
}

/* A bundle moves to a new group as a whole, and is parted only if it does not fit even there. */
static void add_bundle(struct site_builder *builder, struct site_draft *draft, event_mask bundle)
{
	const size_t earlier = draft->group.members.count;
	event_mask left = fill(builder, draft, bundle);

	if (left && earlier) {
		group_truncate(&draft->group, builder->opener, earlier);
		left = bundle;
	}
	while (left) {
		finish(builder, draft);
		left = fill(builder, draft, left);
	}
}

static event_mask bundle_of(const struct event_list *list, unsigned first, event_mask among)
{
	const unsigned number = list->events[first].bundle;
	event_mask bundle = event_bit(first);

	FOR_EACH_EVENT(index, among)
	{
		if (number && list->events[index].bundle == number)
			bundle |= event_bit(index);
	}
	return bundle;
}

/* `riders` are software events, which join the hardware ones if any of those opens. */
static void open_on_pmu(struct site_builder *builder, uint32_t pmu, event_mask events,
			event_mask riders)
{
	struct site_draft draft = { .pmu = pmu };

	FOR_EACH_EVENT(index, events)
	{
		const event_mask bundle = bundle_of(builder->events, index, events);

		add_bundle(builder, &draft, bundle);
		events &= ~bundle;
	}
	if (draft.group.members.count && !builder->opener->avoids_groups)
		(void)fill(builder, &draft, riders);
	finish(builder, &draft);
}

static event_mask select_pmu(const struct event_list *list, event_mask among, uint32_t pmu)
{
	event_mask selected = 0;

	FOR_EACH_EVENT(index, among)
	{
		if (code_for(&list->events[index], pmu))
			selected |= event_bit(index);
	}
	return selected;
}

static event_mask select_source(const struct event_list *list, event_mask among,
				enum event_source source)
{
	event_mask selected = 0;

	FOR_EACH_EVENT(index, among)
	{
		if (list->events[index].source == source)
			selected |= event_bit(index);
	}
	return selected;
}

/* Events with one group number make a group on each PMU that they need, or more if it is full. */
static void open_together(struct site_builder *builder, event_mask events)
{
	const struct perf_host *host = builder->opener->host;
	const struct event_list *list = builder->events;
	const event_mask software = select_source(list, events, EVENT_SOURCE_KERNEL);
	const event_mask core = select_source(list, events, EVENT_SOURCE_CORE);
	event_mask others = events & ~software & ~core;

	for (size_t i = 0; i < host->core_count; i++) {
		const uint32_t pmu = host->cores[i].type;

		open_on_pmu(builder, pmu, select_pmu(list, core, pmu), software);
	}
	open_on_pmu(builder, PERF_TYPE_SOFTWARE, software & ~builder->site->counted, 0);
	FOR_EACH_EVENT(index, others)
	{
		const uint32_t pmu = list->events[index].codes[0].pmu;
		const event_mask same = select_pmu(list, others, pmu);

		open_on_pmu(builder, pmu, same, 0);
		others &= ~same;
	}
}

static void open_events(struct site_builder *builder, event_mask events)
{
	const struct event *all = builder->events->events;

	FOR_EACH_EVENT(first, events)
	{
		event_mask together = 0;

		FOR_EACH_EVENT(index, events)
		{
			if (all[index].group == all[first].group)
				together |= event_bit(index);
		}
		open_together(builder, together);
		events &= ~together;
	}
}

/* A CPU has one kind of core, so there it is no loss that the other kinds refuse an event. */
static void forgive_other_cores(struct site *site)
{
	FOR_EACH_EVENT(index, site->counted)
	{
		if (site->target.cpu != TARGET_ANY_CPU)
			site->counts[index].gap = REFUSAL_NONE;
	}
}

static void add_idle_event(struct site_builder *builder, struct group *group)
{
	const struct counter counter =
		group_add(group, builder->opener, builder->site->target, &counter_idle_event,
			  counter_idle_event.codes, NO_EVENT);

	if (counter.fd < 0 && ends_site(counter.refusal))
		builder->failure = counter.refusal;
}

/* A group loses its members when its CPU goes offline. To notice that, one group needs two. */
static void add_witness(struct site_builder *builder)
{
	struct group *chosen = NULL;

	for (size_t i = 0; i < builder->site->groups.count; i++) {
		struct group *group = &builder->site->groups.items[i];
		const struct event *leader =
			&builder->events->events[group->members.items[0].event];

		if (leader->source == EVENT_SOURCE_UNCORE) /* these move to another CPU */
			continue;
		if (group->members.count > 1)
			return;
		chosen = group;
	}
	if (chosen)
		add_idle_event(builder, chosen);
}

static void add_own_events(struct site_builder *builder)
{
	struct site *site = builder->site;

	if (!target_is_task(site->target))
		add_witness(builder);
	else if (site->target.cpu != TARGET_ANY_CPU &&
		 select_source(builder->events, site->counted, EVENT_SOURCE_CORE))
		add_idle_event(builder, &site->presence);
}

/* Last to first, as reads go first to last: what is read first has been on for the least time. */
static enum refusal enable(const struct site *site, struct perf_system *system)
{
	int result = 0;

	for (size_t i = site->groups.count; i > 0 && result == 0; i--)
		result = group_enable(&site->groups.items[i - 1], system);
	if (result == 0 && site->presence.members.count)
		result = group_enable(&site->presence, system);
	return result < 0 ? REFUSAL_POLICY : REFUSAL_NONE;
}

enum refusal site_open(struct site *site, struct opener *opener, const struct event_list *events,
		       struct target target, event_mask wanted)
{
	struct site_builder builder = { site, opener, events, REFUSAL_NONE };
	const int fault = target_check(opener->host, target, 0);

	*site = (struct site){ .target = target };
	if (fault < 0)
		return fault == -EBADF ? REFUSAL_NO_CGROUP : REFUSAL_GONE;
	site->counts = calloc(events->count, sizeof *site->counts);
	if (!site->counts)
		return REFUSAL_NO_MEMORY;
	open_events(&builder, wanted);
	forgive_other_cores(site);
	if (!builder.failure)
		add_own_events(&builder);
	if (!builder.failure && !opener->is_command)
		builder.failure = enable(site, opener->host->system);
	if (builder.failure)
		site_close(site, opener);
	return builder.failure;
}

void site_close(struct site *site, struct opener *opener)
{
	for (size_t i = 0; i < site->groups.count; i++)
		group_truncate(&site->groups.items[i], opener, 0);
	group_truncate(&site->presence, opener, 0);
	free(site->groups.items);
	free(site->counts);
	*site = (struct site){ 0 };
}

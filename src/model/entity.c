#include "proctop/model/entity.h"

#include <stdlib.h>

#include "proctop/model/job.h"

void entity_set(struct entity *entity, unsigned field, uint64_t number)
{
	entity->fields[field] = number;
	entity->known |= 1U << field;
}

void entity_unset(struct entity *entity, unsigned field)
{
	entity->known &= ~(1U << field);
}

bool entity_has(const struct entity *entity, unsigned field)
{
	return entity->known >> field & 1;
}

bool entity_has_any(const struct entity *entity)
{
	return entity->known;
}

struct entity_list *entity_list_new(void)
{
	struct entity_list *list = calloc(1, sizeof *list);

	if (list)
		refcount_init(&list->refs);
	return list;
}

struct entity_list *entity_list_hold(struct entity_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void entity_list_drop(struct entity_list *list)
{
	if (!list || !refcount_drop(&list->refs))
		return;
	for (size_t i = 0; i < list->all.count; i++) {
		text_drop(list->all.items[i].name);
		text_drop(list->all.items[i].note);
	}
	free(list->all.items);
	free(list);
}

struct entity *entity_list_add(struct entity_list *list, enum entity_kind kind, int number,
			       struct span name)
{
	struct entity entity = { .kind = kind, .number = number };

	if (name.length && !(entity.name = text_new(name)))
		return NULL;
	if (!ARRAY_PUSH(&list->all, entity)) {
		text_drop(entity.name);
		return NULL;
	}
	return &list->all.items[list->all.count - 1];
}

/* Those of LIST_JOBS and LIST_CGROUPS. */
static bool is_sorted(enum entity_kind kind)
{
	return kind == ENTITY_JOB || kind == ENTITY_STEP || kind == ENTITY_CGROUP;
}

/* Goes outward from the hint: an entity moves by as many places as others came or went before it.
 */
const struct entity *entity_list_find(const struct entity_list *list, const struct entity *same,
				      size_t hint)
{
	const size_t count = list ? list->all.count : 0;

	if (count && is_sorted(same->kind))
		return ARRAY_FIND(&list->all, same, entity_compare);
	hint = MIN(hint, count);
	for (size_t i = 0; i < MAX(hint, count - hint); i++) {
		if (hint + i < count && entity_compare(same, &list->all.items[hint + i]) == 0)
			return &list->all.items[hint + i];
		if (i < hint && entity_compare(same, &list->all.items[hint - i - 1]) == 0)
			return &list->all.items[hint - i - 1];
	}
	return NULL;
}

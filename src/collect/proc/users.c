/* User names. A look-up can wait for a directory server, so the number stands in until it ends. */
#include "users.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"

/* A miss may be the server's fault, so it is not believed for ever. */
#define RETRY_MISS_NS (600 * NS_PER_S)
#define ENTRY_BYTES_LIMIT ((size_t)1 << 20)

struct known_user {
	struct user user;
	int64_t ask_at_ns; /* INT64_MAX while a look-up runs, and once the name is known */
};

struct users {
	struct provider_context context;
	ARRAY_OF(struct known_user) all; /* in rising order of uid */
	struct user_list *published;	 /* NULL after a change */
};

struct name_work {
	struct work work;
	uid_t uid;
	struct text *name;
};

static struct users *users_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct users, context);
}

static int compare_uids(const void *left, const void *right)
{
	return COMPARE(((const struct known_user *)left)->user.uid,
		       ((const struct known_user *)right)->user.uid);
}

static bool has_lower_uid(const void *user, const void *other)
{
	return compare_uids(user, other) < 0;
}

static struct known_user *find(const struct users *users, uid_t uid)
{
	const struct known_user key = { .user.uid = uid };

	return ARRAY_FIND(&users->all, &key, compare_uids);
}

static void unpublish(struct users *users)
{
	user_list_drop(users->published);
	users->published = NULL;
}

static void note_user(struct provider_context *context, uid_t uid)
{
	struct users *users = users_of(context);
	char digits[16];

	if (find(users, uid))
		return;

	struct known_user known = { .user.uid = uid };
	known.user.name =
		text_new(span_of(string_printf(digits, sizeof digits, "%u", known.user.uid)));
	if (!known.user.name || !ARRAY_PUSH(&users->all, known)) {
		text_drop(known.user.name);
		context_check(context, -ENOMEM);
		return;
	}

	const size_t others = users->all.count - 1;
	const size_t index =
		array_bisect(&known, users->all.items, others, sizeof known, has_lower_uid);
	memmove(&users->all.items[index + 1], &users->all.items[index],
		(others - index) * sizeof known);
	users->all.items[index] = known;
	unpublish(users);
}

static void note_owner(struct provider_context *context, const struct task *task)
{
	if (task_status(task, FIELD_UID) == STATUS_OK)
		note_user(context, (uid_t)task->fields[FIELD_UID]);
}

static void look_up(struct work *work)
{
	struct name_work *self = CONTAINER_OF(work, struct name_work, work);
	int result = ERANGE;

	for (size_t size = 4096; result == ERANGE && size <= ENTRY_BYTES_LIMIT; size *= 16) {
		char *bytes = malloc(size);
		struct passwd *found = NULL;
		struct passwd entry;

		result = bytes ? getpwuid_r(self->uid, &entry, bytes, size, &found) : ENOMEM;
		if (found)
			self->name = text_new(span_of(found->pw_name));
		free(bytes);
	}
}

static void finish_look_up(struct work *work, struct provider_context *context)
{
	struct name_work *self = CONTAINER_OF(work, struct name_work, work);
	struct known_user *known = find(users_of(context), self->uid);

	known->user.settled = true;
	known->ask_at_ns = self->name ? INT64_MAX : context->sample_ns + RETRY_MISS_NS;
	if (self->name)
		text_assign(&known->user.name, self->name);
	unpublish(users_of(context));
}

static void destroy_look_up(struct work *work)
{
	struct name_work *self = CONTAINER_OF(work, struct name_work, work);

	text_drop(self->name);
	free(self);
}

static const struct work_ops name_ops = { look_up, finish_look_up, destroy_look_up, false };

static void update(struct provider_context *context)
{
	if (!(context->demand->of_all & PROC_FILE(FROM_USER_NAMES)))
		return;
	for (size_t i = 0; i < users_of(context)->all.count; i++) {
		struct known_user *known = &users_of(context)->all.items[i];

		if (known->ask_at_ns > context->sample_ns)
			continue;

		struct name_work *work = calloc(1, sizeof *work);
		if (!work)
			return;
		work->uid = known->user.uid;
		known->ask_at_ns = INT64_MAX;
		context_submit(context, &work->work, &name_ops);
	}
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct users *users = users_of(context);

	if (!users->published) {
		struct user_list *list = user_list_new(users->all.count);

		if (!list) {
			context_check(context, -ENOMEM);
			return;
		}
		for (; list->count < users->all.count; list->count++) {
			list->users[list->count] = users->all.items[list->count].user;
			text_hold(list->users[list->count].name);
		}
		users->published = list;
	}
	snapshot->users = user_list_hold(users->published);
}

static void free_users(struct provider_context *context)
{
	struct users *users = users_of(context);

	unpublish(users);
	for (size_t i = 0; i < users->all.count; i++)
		text_drop(users->all.items[i].user.name);
	free(users->all.items);
}

DEFINE_PROVIDER(users) = {
	.state_size = sizeof(struct users),
	.see_process = note_owner,
	.update = update,
	.publish = publish,
	.close = free_users,
};

void users_note(const struct provider_context *asking, uid_t uid)
{
	note_user(context_of(asking, &users_provider), uid);
}

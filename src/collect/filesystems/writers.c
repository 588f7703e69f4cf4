#include "writers.h"

#include <inttypes.h>
#include <string.h>

#include "collect/fds/fds.h"
#include "proctop/base/clock.h"

#define WALK_PERIOD_NS (10 * NS_PER_S)
#define REMEMBERED_NS (60 * NS_PER_S)

enum {
	/* A writer of many small files can be met between two of them. */
	QUICK_TRIES = 4
};

static void remember(struct written *written, uint64_t device, int64_t now_ns)
{
	size_t at = 0;

	while (at < WRITTEN_LIMIT - 1 && written->devices[at] != device)
		at++;
	memmove(written->devices + 1, written->devices, at * sizeof written->devices[0]);
	memmove(written->seen_ns + 1, written->seen_ns, at * sizeof written->seen_ns[0]);
	written->devices[0] = device;
	written->seen_ns[0] = now_ns;
}

static void look_at(struct written *written, const struct fd_table *table)
{
	for (size_t i = 0; i < WRITTEN_LIMIT; i++)
		if (written->seen_ns[i] < table->read_ns - REMEMBERED_NS)
			written->devices[i] = 0;
	for (size_t i = 0; i < table->all.count; i++) {
		const struct descriptor *file = &table->all.items[i];

		if (file->writes && file->id.device &&
		    (file->kind == FD_KIND_REGULAR || file->kind == FD_KIND_PATH))
			remember(written, file->id.device, table->read_ns);
	}
	written->read_ns = table->read_ns;
	written->reads++;
}

void written_update(struct written *written, struct provider_context *context,
		    struct proc_entry *proc)
{
	const bool hurries = !written->devices[0] && written->reads < QUICK_TRIES;
	const struct fd_answer answer =
		fds_ask(context, proc,
			(struct fd_request){ context->sample_ns - (hurries ? 0 : WALK_PERIOD_NS),
					     .wants_details = true });
	const enum status status = answer.table ? STATUS_OK : answer.status;
	char devices[WRITTEN_LIMIT * 21 + 1] = "";
	struct task draft;

	if (answer.table && answer.table->read_ns != written->read_ns)
		look_at(written, answer.table);
	else if (status == proc->task->status[FROM_WRITES_TO] || status == STATUS_PENDING ||
		 status == STATUS_BLOCKED)
		return;
	for (size_t i = 0; i < WRITTEN_LIMIT && written->devices[i]; i++)
		string_append(devices, sizeof devices, "%s%" PRIu64, i ? "," : "",
			      written->devices[i]);
	task_copy(&draft, proc->task);
	context_check(context, text_update(&draft.texts[TEXT_WRITES_TO], span_of(devices)));
	task_set_status(&draft, FROM_WRITES_TO, status, context->sample_ns);
	context_commit(context, proc, &draft);
}

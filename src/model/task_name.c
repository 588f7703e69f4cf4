#include "proctop/model/task_name.h"

#include "proctop/base/buffer.h"

struct task_name task_name(const struct task *task)
{
	struct task_name name;

	string_printf(name.text, sizeof name.text, "%s (%s%d%s)",
		      text_chars(task->texts[TEXT_NAME]), task->id.tid ? "thread " : "",
		      task_id_number(task->id), task_rank_suffix(task).text);
	return name;
}

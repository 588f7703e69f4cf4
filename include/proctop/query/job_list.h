/* The jobs that -j names, as the schedulers' own tools print them: "4711 200_[1-9%2],42+1.0". */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/base/error.h"
#include "proctop/model/task.h"

struct job_list;

/* Adds the ids in `text` to *list, which starts as NULL. Free it after a failure too. */
int job_list_add(struct job_list **list, const char *text, struct error *error);
void job_list_free(struct job_list *list);

/* The ids as they were typed. */
size_t job_list_count(const struct job_list *list);
const char *job_list_id(const struct job_list *list, size_t index);
/* For squeue --jobs: between commas, without steps, and a range as its whole array. */
void job_list_print_jobs(const struct job_list *list, struct buffer *out);

bool job_list_has(const struct job_list *list, const struct task *process);
/* Sets is_present[index] for each id that takes in the process. */
void job_list_mark(const struct job_list *list, const struct task *process, bool *is_present);
/* Whether it may name a step of the job that squeue lists as `name` (%i) and `id` (%A). */
bool job_list_may_name(const struct job_list *list, const char *name, const char *id);

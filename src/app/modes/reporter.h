/* --report: gathers the account of a run, and keeps its files current. */
#pragma once

#include "app/setup/app.h"
#include "proctop/query/account.h"

struct reporter;

/*
 * Refuses a file that cannot be written, before anything runs. The account is of `spec`; with a
 * `usage` it is that of the command. On failure app->error says why.
 */
int reporter_open(struct app *app, const struct spec *spec, const struct usage *usage,
		  struct task_place place, struct reporter **reporter);
/* The reports will tell what `digest` holds when each is written. */
void reporter_show_profile(struct reporter *reporter, const struct account_profile *digest);
/* Takes in a sample. It waits neither for a file nor for Slurm. */
int reporter_observe(struct reporter *reporter, const struct query *query);
/* Whether the live jobs that were selected are over. It may wait for Slurm while they are idle. */
bool reporter_sees_end(struct reporter *reporter, const struct query *query);
/* False where there is nothing to report, as no selected job was ever there. */
bool reporter_has_subject(struct reporter *reporter);
/* Writes the last report, with what `context` knows of a command's end. */
int reporter_finish(struct reporter *reporter, struct account_context context);
/* Takes NULL too. */
void reporter_close(struct reporter *reporter);

/* The values of the options that choose tasks and CPUs. */
#pragma once

#include "settings.h"

int selection_parse_pids(struct settings *settings, const char *value, struct error *error);
int selection_parse_cpus(struct settings *settings, const char *value, struct error *error);
int selection_parse_user(struct settings *settings, const char *value, struct error *error);
int selection_parse_filter(struct settings *settings, const char *value, struct error *error);
int selection_parse_cgroup(struct settings *settings, const char *value, struct error *error);
int selection_parse_jobs(struct settings *settings, const char *value, struct error *error);

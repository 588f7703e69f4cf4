/* The settings and the source of --hosts and -A. */
#pragma once

#include "app.h"

int many_nodes_parse_hosts(struct settings *settings, const char *value, struct error *error);
int many_nodes_parse_ssh(struct settings *settings, const char *value, struct error *error);
int many_nodes_parse_path(struct settings *settings, const char *value, struct error *error);

bool many_nodes_are_asked(const struct settings *settings);
/* The option that asks for them: "-A" or "--hosts". */
const char *many_nodes_option(const struct settings *settings);
/* Refuses what cannot go with them. */
int many_nodes_conclude(struct settings *settings, struct error *error);
enum exit_status many_nodes_open(struct app *app, struct source **source);

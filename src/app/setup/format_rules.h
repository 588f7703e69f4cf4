/* What the formats of other programs ask of the table. */
#pragma once

#include "settings.h"

/* Shapes the table for the format, or says why it cannot be done. */
int format_rules_apply(struct settings *settings, struct error *error);

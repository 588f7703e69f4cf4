/*
 * When a parent waits for a child, the kernel adds the child's whole life to the parent's counters.
 * Only the part that the child's own row never showed is news.
 */
#pragma once

#include "collector.h"

/* Credits this pass's reapers with their children's unseen CPU time and I/O. */
void child_accounting_settle(struct collector *collector);
/* Before the next sample: takes in the children that vanished last, and keeps what was shown. */
void child_accounting_close_sample(struct collector *collector);

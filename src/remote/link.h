/* The connection to one node's agent: its samples, its state, and when to try it again. */
#pragma once

#include "last_line.h"
#include "launcher.h"
#include "proctop/archive/decoder.h"
#include "proctop/model/hosts.h"

enum link_phase {
	LINK_RESTING,
	LINK_CONNECTING,
	LINK_WORKING,
	LINK_ENDING, /* its output has ended; its exit status will say why */
};

/* What all links share. */
struct link_terms {
	struct launcher launcher;
	struct demand demand;
	uint64_t serial;
	int64_t patience_ns; /* an answer that takes longer is late */
	int64_t timeout_ns;
};

/* An answer that the node owes. */
struct link_request {
	int64_t sent_ns; /* 0 once it is answered */
	bool is_late;	 /* this answer or the last, so the node is not waited for */
};

struct link {
	struct remote_target target;
	unsigned place;
	struct host host;
	bool has_news; /* `host` has changed */

	enum link_phase phase;
	int64_t phase_began_ns;
	int64_t retry_ns;
	unsigned failures;
	struct child child;	/* its ssh */
	struct step *step;	/* or the Slurm step that has a task on its node */
	struct step *next_step; /* one that is being launched there */
	bool missed_launch;	/* it took no task in a step in which others did */
	struct decoder *decoder;
	struct last_line complaint;
	struct text *remark; /* what is amiss while it works, such as a banner */

	struct buffer unsent;
	struct buffer demand; /* as it was last sent */
	uint64_t profile_run; /* that it takes part in, or 0 */
	uint64_t considered_serial;
	uint64_t sent_serial;
	int64_t sent_serial_ns;
	uint64_t awaited_serial; /* of the oldest demand without an answer */
	int64_t spoken_ns;
	int64_t unread_ns; /* since when `unsent` has not been empty; or 0 */
	struct link_request sample_request;
	struct link_request demand_request;
	int64_t demands_took_ns; /* since the last request for a sample */
	int64_t burst_began_ns;
	unsigned burst_frames;
	int64_t clock_offset_ns; /* from the node's monotonic clock to ours */
};

int link_init(struct link *link, const struct remote_target *target, unsigned place);
/* Leaves the child to end by itself, its pipes being closed. */
void link_free(struct link *link);

bool link_is_due(const struct link *link, int64_t now_ns);
/* Through ssh. */
void link_start(struct link *link, struct link_terms *terms, int64_t now_ns);
/* Sends what is new of the demand and, if `wants_sample`, asks for one. */
void link_give_orders(struct link *link, const struct link_terms *terms, bool wants_sample,
		      int64_t now_ns);

void link_watch(const struct link *link, struct pollfd *fds);
/* Handles what poll() has found, and the passing of time. */
void link_attend(struct link *link, const struct link_terms *terms, const struct pollfd *fds,
		 int64_t now_ns);
/* When it needs attention even if nothing arrives, a new ssh or srun aside. */
int64_t link_deadline_ns(const struct link *link, const struct link_terms *terms, int64_t now_ns);

/* Whether it is on time, and has yet to answer for the sample or the demand. */
bool link_is_awaited(const struct link *link);
/* Marks it slow, if it still owes the sample that the others have given. */
void link_note_absence(struct link *link, const struct link_terms *terms);

/* For a step, which carries the bytes of many links. */

/* A new agent has started. The last one's samples stand until it sends its own. */
void link_begin(struct link *link, const struct link_terms *terms, int64_t now_ns);
/* So many bytes of `unsent` are on their way. */
void link_note_sent(struct link *link, size_t count);
void link_take_output(struct link *link, const struct link_terms *terms, struct span bytes,
		      int64_t now_ns);
void link_take_complaint(struct link *link, struct span line);
void link_end(struct link *link, int wait_status, int64_t now_ns);
void link_fail(struct link *link, const struct error *cause, int64_t now_ns);

/* link_causes.c */

/* True, and the cause, if what was skipped of its output is too much to go on. */
bool link_sends_garbage(const struct link *link, const struct loss *loss, struct error *cause);
/* These two use up what is left in the decoder. */
void link_explain_end(struct link *link, int wait_status, struct error *cause);
void link_explain_timeout(struct link *link, int64_t since_ns, int64_t timeout_ns,
			  struct error *cause);

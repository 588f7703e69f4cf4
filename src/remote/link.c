#include "link.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/units.h"
#include "proctop/remote/protocol.h"

#define HEARTBEAT_NS (10 * NS_PER_S)
#define FIRST_BACK_OFF_NS NS_PER_S
#define LONGEST_BACK_OFF_NS (60 * NS_PER_S)
/* A link that fails sooner than this after each start keeps backing off. */
#define PROVEN_NS (30 * NS_PER_S)
#define LAST_WORDS_NS NS_PER_S
#define REAPING_STEP_NS (10 * NS_PER_MS)
#define LEAST_TIMEOUT_NS (500 * NS_PER_MS)

enum {
	TIMEOUTS_TO_CONNECT = 6,
	TIMEOUTS_TO_ANSWER = 4,
	COMPLAINT_LIMIT = 1 << 20, /* between two samples */
	/* Frames in a second without a new order. An agent amends a sample a few times. */
	BURST_LIMIT = 256,
};

int link_init(struct link *link, const struct remote_target *target, unsigned place)
{
	*link = (struct link){
		.target = *target,
		.place = place,
		.host = { .name = text_new(span_of(target->name)), .state = HOST_CONNECTING },
		.child = NO_CHILD,
		.decoder = decoder_new(),
	};
	return link->host.name && link->decoder ? 0 : -ENOMEM;
}

static void forget_samples(struct link *link)
{
	snapshot_drop(link->host.now);
	snapshot_drop(link->host.before);
	link->host.now = link->host.before = NULL;
}

void link_free(struct link *link)
{
	child_stop(&link->child, 0);
	forget_samples(link);
	text_drop(link->host.name);
	text_drop(link->host.cause);
	text_drop(link->remark);
	decoder_free(link->decoder);
	buffer_free(&link->unsent);
	buffer_free(&link->demand);
}

static void set_state(struct link *link, enum host_state state, struct text *cause)
{
	text_assign(&link->host.cause, cause);
	link->host.state = state;
	link->has_news = true;
}

static void set_trouble(struct link *link, enum host_state state, const struct error *cause)
{
	struct text *text = text_new(span_of(cause->text));

	set_state(link, state, text);
	text_drop(text);
}

static void enter(struct link *link, enum link_phase phase, int64_t now_ns)
{
	link->phase = phase;
	link->phase_began_ns = now_ns;
}

void link_fail(struct link *link, const struct error *cause, int64_t now_ns)
{
	const int64_t back_off_ns =
		MIN(FIRST_BACK_OFF_NS << MIN(link->failures, 16), LONGEST_BACK_OFF_NS);

	link->failures++;
	link->retry_ns = now_ns + back_off_ns;
	child_stop(&link->child, SIGTERM);
	decoder_reset(link->decoder);
	forget_samples(link);
	set_trouble(link, HOST_DOWN, cause);
	enter(link, LINK_RESTING, now_ns);
}

void link_note_sent(struct link *link, size_t count)
{
	buffer_shift(&link->unsent, count);
	if (!link->unsent.length)
		link->unread_ns = 0;
}

static void send_unsent(struct link *link)
{
	const ssize_t sent =
		write(link->child.fds[CHILD_INPUT], link->unsent.bytes, link->unsent.length);

	if (sent > 0)
		link_note_sent(link, (size_t)sent);
	else if (errno != EAGAIN) /* its output will end too, and tell why */
		link_note_sent(link, link->unsent.length);
}

/* A node whose tasks have ended stays in the profile: their children may run on. */
static void add_profile(struct link *link, const struct profile_demand *demand)
{
	if (link->profile_run != demand->run)
		link->profile_run = protocol_profile_reaches(demand, link->place) ? demand->run : 0;
	if (link->profile_run)
		protocol_write_profile(demand, link->place, &link->unsent);
}

/* Most changes of the demand concern a few nodes, and the others are left in peace. */
static void add_demand(struct link *link, const struct link_terms *terms, int64_t now_ns)
{
	struct buffer *unsent = &link->unsent;

	link->considered_serial = terms->serial;
	if (link->target.job)
		protocol_write_brief_demand(&terms->demand, link->place, unsent);
	else
		protocol_write_demand(&terms->demand, link->place, unsent);
	add_profile(link, &terms->demand.profile);
	if (unsent->failed)
		return;
	if (span_equals(buffer_span(unsent), buffer_span(&link->demand))) {
		unsent->length = 0;
		return;
	}
	buffer_clear(&link->demand);
	buffer_add_span(&link->demand, buffer_span(unsent));
	protocol_close_demand(link->sent_serial = terms->serial, unsent);
	link->sent_serial_ns = now_ns;
	if (!link->demand_request.sent_ns) {
		link->demand_request.sent_ns = now_ns;
		link->awaited_serial = link->sent_serial;
	}
}

void link_give_orders(struct link *link, const struct link_terms *terms, bool wants_sample,
		      int64_t now_ns)
{
	struct error cause;

	if (link->phase != LINK_CONNECTING && link->phase != LINK_WORKING)
		return;
	/* Nothing piles up for a node that does not read. */
	if (!link->unsent.length && link->considered_serial != terms->serial)
		add_demand(link, terms, now_ns);
	if (wants_sample && !link->sample_request.sent_ns) {
		buffer_add(&link->unsent, ORDER_SAMPLE_LINE);
		link->sample_request.sent_ns = now_ns;
		link->demands_took_ns = 0;
	}
	if (!link->unsent.length && now_ns >= link->spoken_ns + HEARTBEAT_NS)
		buffer_add(&link->unsent, ORDER_ALIVE_LINE);
	if (link->unsent.failed) {
		error_set(&cause, "out of memory on this machine");
		link_fail(link, &cause, now_ns);
	} else if (link->unsent.length) {
		link->spoken_ns = now_ns;
		if (!link->unread_ns) {
			link->unread_ns = now_ns;
			link->burst_frames = 0;
		}
		if (!link->target.job)
			send_unsent(link);
	}
}

bool link_is_due(const struct link *link, int64_t now_ns)
{
	return link->phase == LINK_RESTING && now_ns >= link->retry_ns;
}

void link_begin(struct link *link, const struct link_terms *terms, int64_t now_ns)
{
	decoder_reset(link->decoder);
	link->complaint = (struct last_line){ 0 };
	link->considered_serial = link->sent_serial = 0;
	link->sample_request = (struct link_request){ 0 };
	/* Many nodes that keep coming back could otherwise take turns at holding up a report. */
	link->demand_request = (struct link_request){ .is_late = link->failures > 0 };
	link->unread_ns = 0;
	text_drop(link->remark);
	link->remark = NULL;
	buffer_clear(&link->unsent);
	buffer_clear(&link->demand);
	enter(link, LINK_CONNECTING, now_ns);
	link_give_orders(link, terms, true, now_ns);
}

void link_start(struct link *link, struct link_terms *terms, int64_t now_ns)
{
	struct error cause;

	child_stop(&link->child, SIGKILL);
	if (link->child.pid) { /* the last one has not heeded SIGTERM */
		link->retry_ns = now_ns + FIRST_BACK_OFF_NS;
		return;
	}

	const int result = launcher_start_ssh(&terms->launcher, &link->target, &link->child);
	if (result < 0) {
		error_set(&cause, "cannot start ssh here: %s; check ulimit -n and -u",
			  error_name(result));
		link_fail(link, &cause, now_ns);
		return;
	}
	link_begin(link, terms, now_ns);
}

void link_watch(const struct link *link, struct pollfd *fds)
{
	child_watch(&link->child, link->unsent.length && link->phase != LINK_ENDING, fds);
}

static void set_remark(struct link *link, const char *lead, const char *words)
{
	struct error remark;

	error_set(&remark, "%s%s", lead, words);
	text_update(&link->remark, span_of(remark.text));
}

/* A node's clock means nothing here, except that the sample began after we asked for it. */
static void begin_sample(struct link *link, const struct link_terms *terms,
			 const struct snapshot *snapshot, int64_t now_ns)
{
	const bool is_first = link->phase == LINK_CONNECTING;
	struct link_request *request = &link->sample_request;
	const int64_t asked_ns = is_first || !request->sent_ns ? now_ns : request->sent_ns;

	link->clock_offset_ns = (int64_t)((uint64_t)asked_ns - (uint64_t)snapshot->time_ns);
	*request = (struct link_request){ .is_late = now_ns - asked_ns > terms->patience_ns };
	link->complaint.bytes_read = 0;
	if (!request->is_late) {
		link->host.has_clock_offset = true;
		link->host.clock_offset_ns = (int64_t)((uint64_t)snapshot->wall_ns -
						       (uint64_t)(clock_read_ns(CLOCK_REALTIME) -
								  (now_ns - asked_ns) / 2));
	}
	if (is_first) {
		link->sent_serial_ns = now_ns;
		if (link->demand_request.sent_ns)
			link->demand_request.sent_ns = now_ns;
		/* That was a greeting, and no cause of a later end. */
		link->complaint = (struct last_line){ 0 };
		enter(link, LINK_WORKING, now_ns);
	}
	if (now_ns - link->phase_began_ns > PROVEN_NS)
		link->failures = 0;
}

/* Only an answer restarts the clock, and all the demands of one sample share one timeout. */
static void note_answered_demand(struct link *link, const struct link_terms *terms, uint64_t serial,
				 int64_t now_ns)
{
	struct link_request *request = &link->demand_request;

	if (!request->sent_ns || serial < link->awaited_serial)
		return;
	link->demands_took_ns += now_ns - request->sent_ns;
	request->is_late = link->demands_took_ns >= terms->patience_ns;
	request->sent_ns = serial < link->sent_serial ? link->sent_serial_ns : 0;
	link->awaited_serial = link->sent_serial;
}

static void take_snapshot(struct link *link, const struct link_terms *terms,
			  const struct decoded *decoded, int64_t now_ns)
{
	struct host *host = &link->host;
	struct snapshot *snapshot = decoded->snapshot;

	if (decoded->follows_break)
		forget_samples(link);
	if (decoded->loss.is_preamble && decoded->loss.last_line[0])
		set_remark(link, "its login prints: ", decoded->loss.last_line);

	const bool is_new = !host->now || host->now->sample != snapshot->sample;
	snapshot_drop(is_new ? host->before : host->now);
	if (is_new) {
		host->before = host->now;
		begin_sample(link, terms, snapshot, now_ns);
	}
	host->now = snapshot;
	note_answered_demand(link, terms, snapshot->demand_serial, now_ns);
	if (is_new || host->state == HOST_UP)
		set_state(link, HOST_UP, link->remark);
	link->has_news = true;
}

static bool is_flooding(struct link *link, int64_t now_ns, struct error *cause)
{
	if (now_ns - link->burst_began_ns >= NS_PER_S) {
		link->burst_began_ns = now_ns;
		link->burst_frames = 0;
	}
	if (++link->burst_frames <= BURST_LIMIT)
		return false;
	error_set(cause, "sends far more data than was asked for");
	return true;
}

static int decode(struct link *link, const struct link_terms *terms, int64_t now_ns,
		  struct error *cause)
{
	struct decoded decoded;
	int result;

	while ((result = decoder_next(link->decoder, &decoded)) > 0) {
		if (link_sends_garbage(link, &decoded.loss, cause) ||
		    is_flooding(link, now_ns, cause)) {
			snapshot_drop(decoded.snapshot);
			return -EBADMSG;
		}
		take_snapshot(link, terms, &decoded, now_ns);
	}
	return result == 0 && link_sends_garbage(link, decoder_loss(link->decoder), cause)
		       ? -EBADMSG
		       : result;
}

void link_take_output(struct link *link, const struct link_terms *terms, struct span bytes,
		      int64_t now_ns)
{
	struct error cause = { "out of memory on this machine" };

	if (decoder_feed(link->decoder, bytes) < 0 || decode(link, terms, now_ns, &cause) < 0)
		link_fail(link, &cause, now_ns);
}

/* One read to a turn, so that a flood holds up no other node. */
static void read_output(struct link *link, const struct link_terms *terms, int64_t now_ns)
{
	char room[CHILD_READ_SIZE];
	const struct span bytes = child_read(&link->child, CHILD_OUTPUT, room);

	if (bytes.length)
		link_take_output(link, terms, bytes, now_ns);
	else if (link->child.fds[CHILD_OUTPUT] < 0)
		enter(link, LINK_ENDING, now_ns);
}

static void note_complaint(struct link *link)
{
	struct span said = span_of(link->complaint.text);

	if (span_strip_prefix(&said, "proctop: "))
		set_remark(link, "", said.at);
}

void link_take_complaint(struct link *link, struct span line)
{
	last_line_add_line(&link->complaint, line);
	note_complaint(link);
}

static void read_errors(struct link *link)
{
	char room[CHILD_READ_SIZE];

	last_line_add(&link->complaint, child_read(&link->child, CHILD_ERRORS, room));
	note_complaint(link);
}

void link_end(struct link *link, int wait_status, int64_t now_ns)
{
	struct error cause;

	link_explain_end(link, wait_status, &cause);
	link_fail(link, &cause, now_ns);
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
	return a_ns && b_ns ? MIN(a_ns, b_ns) : MAX(a_ns, b_ns);
}

/* Since when it has left an order unread or unanswered; 0 if there is none. */
static int64_t owing_since_ns(const struct link *link)
{
	return earlier(link->unread_ns,
		       earlier(link->sample_request.sent_ns, link->demand_request.sent_ns));
}

static int64_t longest_silence_ns(const struct link *link, const struct link_terms *terms)
{
	return CLAMP(terms->timeout_ns, LEAST_TIMEOUT_NS, 3600 * NS_PER_S) *
	       (link->phase == LINK_CONNECTING ? TIMEOUTS_TO_CONNECT : TIMEOUTS_TO_ANSWER);
}

static int64_t give_up_ns(const struct link *link, const struct link_terms *terms)
{
	return owing_since_ns(link) ? owing_since_ns(link) + longest_silence_ns(link, terms)
				    : INT64_MAX;
}

/* When the answer becomes late; INT64_MAX if it is late already, or none is owed. */
static int64_t late_ns(struct link_request request, int64_t patience_ns)
{
	return request.sent_ns && !request.is_late ? request.sent_ns + patience_ns : INT64_MAX;
}

static int64_t sample_late_ns(const struct link *link, const struct link_terms *terms)
{
	return late_ns(link->sample_request, terms->patience_ns);
}

static int64_t demand_late_ns(const struct link *link, const struct link_terms *terms)
{
	return late_ns(link->demand_request, terms->patience_ns - link->demands_took_ns);
}

static void heed_time(struct link *link, const struct link_terms *terms, int64_t now_ns)
{
	struct error cause;

	if (link->phase == LINK_RESTING) {
		child_reap(&link->child);
	} else if (link->phase == LINK_ENDING) {
		if (!child_reap(&link->child) && now_ns < link->phase_began_ns + LAST_WORDS_NS)
			return;
		read_errors(link);
		link_end(link, link->child.pid ? 0 : link->child.wait_status, now_ns);
	} else if (link->complaint.bytes_read > COMPLAINT_LIMIT) {
		error_set(&cause, "sends garbage on standard error: %s", link->complaint.text);
		link_fail(link, &cause, now_ns);
	} else if (now_ns >= give_up_ns(link, terms)) {
		link_explain_timeout(link, owing_since_ns(link), longest_silence_ns(link, terms),
				     &cause);
		link_fail(link, &cause, now_ns);
	} else {
		link->sample_request.is_late |= now_ns >= sample_late_ns(link, terms);
		link->demand_request.is_late |= now_ns >= demand_late_ns(link, terms);
	}
}

void link_attend(struct link *link, const struct link_terms *terms, const struct pollfd *fds,
		 int64_t now_ns)
{
	if (fds[CHILD_INPUT].revents)
		send_unsent(link);
	if (fds[CHILD_ERRORS].revents)
		read_errors(link);
	if (fds[CHILD_OUTPUT].revents)
		read_output(link, terms, now_ns);
	heed_time(link, terms, now_ns);
}

int64_t link_deadline_ns(const struct link *link, const struct link_terms *terms, int64_t now_ns)
{
	const int64_t heartbeat_ns = link->spoken_ns + HEARTBEAT_NS;

	if (link->phase == LINK_RESTING)
		return link->step ? link->retry_ns : INT64_MAX;
	if (link->phase == LINK_ENDING)
		return now_ns + REAPING_STEP_NS;
	return MIN(MIN(heartbeat_ns, give_up_ns(link, terms)),
		   MIN(sample_late_ns(link, terms), demand_late_ns(link, terms)));
}

bool link_is_awaited(const struct link *link)
{
	if (link->phase == LINK_ENDING) /* its cause is moments away */
		return link->host.now != NULL;
	return link->host.now && !link->sample_request.is_late &&
	       (link->sample_request.sent_ns ||
		(link->demand_request.sent_ns && !link->demand_request.is_late));
}

void link_note_absence(struct link *link, const struct link_terms *terms)
{
	struct error cause;

	if (!link->host.now || !link->sample_request.sent_ns || !link->sample_request.is_late ||
	    link->host.state == HOST_SLOW)
		return;
	error_set(&cause, "takes over %s to answer",
		  units_duration(seconds(terms->patience_ns)).text);
	set_trouble(link, HOST_SLOW, &cause);
}

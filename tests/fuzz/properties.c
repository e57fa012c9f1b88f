// SPDX-License-Identifier: GPL-2.0
/*
 * Write random lists and commands whose meaning is known, and require that they
 * parse to it. Then damage each, and require the invariants.
 */
#include "core/events/events.h"
#include "debugfs/command.h"
#include "invariants.h"

#define ROUNDS 5000

#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

static char text[2 * KPMC_MAX_LINE];

static unsigned int below(unsigned int limit)
{
	return random() % limit;
}

static void add(const char *format, ...)
{
	size_t length = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + length, sizeof(text) - length, format, args);
	va_end(args);
}

static void add_blanks(unsigned int least)
{
	for (least += below(3); least; least--)
		add(below(2) ? " " : "\t");
}

static u64 add_term(const char *name, unsigned int bits)
{
	unsigned int value = below(1 << bits);

	add(below(2) ? "%s=%u," : "%s=0x%x,", name, value);
	return value;
}

static u64 add_umask(enum kpmc_vendor vendor)
{
	u64 umask = add_term("umask", vendor == KPMC_VENDOR_INTEL ? 16 : 8);

	return (umask & 0xff) << 8 | umask >> 8 << 40;
}

/* The layouts are those of the vendors' event select registers. */
static u64 add_terms(enum kpmc_vendor vendor)
{
	u64 config;

	if (vendor == KPMC_VENDOR_ARM)
		return add_term("event", 16);

	config = add_term("event", vendor == KPMC_VENDOR_AMD ? 12 : 8);
	config = (config & 0xff) | config >> 8 << 32;
	config |= below(2) ? add_term("cmask", 8) << 24 : 0;
	config |= below(2) ? add_umask(vendor) : 0;
	config |= below(2) ? add_term("edge", 1) << 18 : 0;
	config |= below(2) ? add_term("inv", 1) << 23 : 0;
	config |= below(2) && vendor == KPMC_VENDOR_INTEL ? add_term("any", 1) << 21 : 0;
	config |= below(2) && vendor == KPMC_VENDOR_INTEL ? add_term("eq", 1) << 36 : 0;
	return config;
}

/* Events differ with their @position, so that no name comes twice. */
static void add_event(struct kpmc_event *event, unsigned int position, enum kpmc_vendor vendor)
{
	static const char * const generic[] = {
		"cycles", "Instructions", "cache-references", "CACHE-MISSES",
		"branches", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
	};
	unsigned int i;

	event->type = PERF_TYPE_RAW;
	if (!below(3)) {
		event->type = PERF_TYPE_HARDWARE;
		event->config = position;
		add("%s", generic[position]);
	} else if (below(2)) {
		event->config = (u64)random() << 33 | position;
		add("r%llx", event->config);
	} else {
		add("cpu/");
		event->config = add_terms(vendor);
		add("name=e%u/", position);
	}

	event->modifiers = below(2) ? below(32) : 0;
	add(event->modifiers ? ":" : "");
	for (i = 5; i--;)
		if (event->modifiers & BIT(i))
			add("%c", "ukhGH"[i]);
}

static void try_list(void)
{
	static const enum kpmc_vendor vendors[] = {
		KPMC_VENDOR_INTEL, KPMC_VENDOR_AMD, KPMC_VENDOR_ARM,
	};
	unsigned int i, nr = 1 + below(KPMC_MAX_EVENTS);
	/* Half of the lists have a group, from @first to @last. */
	unsigned int first = below(2 * nr), last = first < nr ? first + below(nr - first) : first;
	enum kpmc_vendor vendor = PICK(vendors);
	struct kpmc_event meant[KPMC_MAX_EVENTS];
	struct kpmc_events events;
	struct kpmc_error error;

	text[0] = '\0';
	for (i = 0; i < nr; i++) {
		add(i ? "," : "");
		add(i == first ? "{" : "");
		add_blanks(0);
		add_event(&meant[i], i, vendor);
		add_blanks(0);
		add(i == last ? "}:k" : "");
		meant[i].modifiers |= i >= first && i <= last ? KPMC_MOD_KERNEL : 0;
	}

	require(!kpmc_events_parse(&events, text, vendor, &error) && events.nr == nr, text);
	for (i = 0; i < nr; i++) {
		require(events.event[i].type == meant[i].type, text);
		require(events.event[i].config == meant[i].config, text);
		require(events.event[i].modifiers == meant[i].modifiers, text);
	}
}

static void try_command(void)
{
	static const char * const words[] = { "sample", "*", "a/b.c:1", "[!x]?", "10", "%s\xff" };
	static const struct kpmc_command command = { "any", "WORDS", 0, KPMC_MAX_ARGUMENTS };
	char line[sizeof(text)], *rest, *found[KPMC_MAX_ARGUMENTS + 2];
	unsigned int i, nr = 1 + below(KPMC_MAX_ARGUMENTS + 1);
	const char *meant[KPMC_MAX_ARGUMENTS + 1];
	struct kpmc_error error;

	text[0] = '\0';
	for (i = 0; i < nr; i++) {
		meant[i] = PICK(words);
		add_blanks(i > 0);
		add("%s", meant[i]);
	}
	add_blanks(0);
	add(below(2) ? "# and a comment" : "");

	strscpy(line, text, sizeof(line));
	require(!kpmc_command_split(line, strlen(line), &found[0], &rest, &error), text);
	require(!kpmc_command_arguments(&command, rest, &found[1], &error), text);
	for (i = 0; i < nr; i++)
		require(found[i] && !strcmp(found[i], meant[i]), text);
	require(!found[nr], text);
}

static void damage(void)
{
	static const char syntax[] = ",/:=# \r0xr{}'-";
	size_t size = strlen(text), at, run;
	unsigned int n;

	for (n = 0; n < 4; n++) {
		check_input((u8 *)text, size);
		at = below(size);
		/* Some runs of one byte are long enough to pass each limit. */
		run = below(4) ? 0 : below(1 << below(14)) % (sizeof(text) - size);
		memmove(text + at + run, text + at, size - at);
		memset(text + at, below(2) ? PICK(syntax) : below(256), run + 1);
		size = below(8) ? size + run : at + 1;
	}
}

int main(int argc, char **argv)
{
	unsigned int round;

	srandom(argc > 1 ? atoi(argv[1]) : 1);
	for (round = 0; round < ROUNDS; round++) {
		try_list();
		damage();
		try_command();
		damage();
	}
	printf("%u lists and commands\n", round);
	return 0;
}

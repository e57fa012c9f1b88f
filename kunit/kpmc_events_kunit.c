// SPDX-License-Identifier: GPL-2.0
/*
 * Event lists, for every vendor whichever processor runs the test.
 */
#include <kunit/test.h>
#include <linux/module.h>

#include "core/events/events.h"
#include "core/events/ratios.h"

#define INTEL	KPMC_VENDOR_INTEL
#define AMD	KPMC_VENDOR_AMD
#define ARM	KPMC_VENDOR_ARM

static const struct kpmc_events *parse(struct kunit *test, const char *text,
				       enum kpmc_vendor vendor)
{
	struct kpmc_error error = {};

	KUNIT_ASSERT_EQ_MSG(test, kpmc_events_parse(test->priv, text, vendor, &error), 0, "%s: %s",
			    text, error.text);
	return test->priv;
}

/* The numbers are perf_event_attr.config, as the PMU drivers take it. */
static void encodings(struct kunit *test)
{
	static const struct {
		enum kpmc_vendor vendor;
		const char *text;
		u32 type;
		u64 config;
	} cases[] = {
		{ ARM, "cycles", PERF_TYPE_HARDWARE, 0 },
		{ ARM, "instructions", PERF_TYPE_HARDWARE, 1 },
		{ ARM, "cache-references", PERF_TYPE_HARDWARE, 2 },
		{ ARM, "cache-misses", PERF_TYPE_HARDWARE, 3 },
		{ ARM, "branches", PERF_TYPE_HARDWARE, 4 },
		{ ARM, "branch-misses", PERF_TYPE_HARDWARE, 5 },
		{ ARM, "stalled-cycles-frontend", PERF_TYPE_HARDWARE, 7 },
		{ ARM, "stalled-cycles-backend", PERF_TYPE_HARDWARE, 8 },
		{ ARM, "ref-cycles", PERF_TYPE_HARDWARE, 9 },
		{ ARM, "time", KPMC_TYPE_TIME, 0 },
		{ INTEL, "L1-dcache-loads", PERF_TYPE_HW_CACHE, 0 },
		{ INTEL, "LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002 },
		{ INTEL, "llc-misses", PERF_TYPE_HW_CACHE, 0x10002 },
		{ INTEL, "dTLB-store-misses", PERF_TYPE_HW_CACHE, 0x10103 },
		{ INTEL, "node-prefetches", PERF_TYPE_HW_CACHE, 0x206 },
		{ INTEL, "r412e", PERF_TYPE_RAW, 0x412e },
		{ INTEL, "cpu/r412e/", PERF_TYPE_RAW, 0x412e },
		{ INTEL, "cpu_atom/instructions/", PERF_TYPE_HARDWARE, 1 },
		{ INTEL, "cpu/event=0x2e,umask=0x41/", PERF_TYPE_RAW, 0x412e },
		{ INTEL, "cpu/event=0x2e,umask=0x41,cmask=1,edge,inv,any/", PERF_TYPE_RAW,
		  0x1a4412e },
		{ INTEL, "cpu/event=010,edge=0/", PERF_TYPE_RAW, 10 },
		{ INTEL, "cpu/event=0x2e,umask=0x8041,eq/", PERF_TYPE_RAW, 0x80100000412e },
		{ INTEL, "l1i-miss-speculative-read", PERF_TYPE_HW_CACHE, 0x10201 },
		{ INTEL, "4:0x412e", PERF_TYPE_RAW, 0x412e },
		{ INTEL, "r412e/cmask=1/", PERF_TYPE_RAW, 0x100412e },
		{ AMD, "cpu/event=0x1c7/", PERF_TYPE_RAW, 0x1000000c7 },
		{ AMD, "cpu/event=0xfff,umask=2,cmask=255,edge,inv/", PERF_TYPE_RAW, 0xfff8402ff },
		{ ARM, "cpu/event=0x4004/", PERF_TYPE_RAW, 0x4004 },
		{ KPMC_VENDOR_OTHER, "cpu/event=0x600f4/", PERF_TYPE_RAW, 0x600f4 },
	};
	struct perf_event_attr attr;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		kpmc_event_attr(parse(test, cases[i].text, cases[i].vendor)->event, &attr);
		KUNIT_EXPECT_EQ_MSG(test, attr.type, cases[i].type, "%s", cases[i].text);
		KUNIT_EXPECT_EQ_MSG(test, attr.config, cases[i].config, "%s", cases[i].text);
	}
}

static void modifiers(struct kunit *test)
{
	static const char * const counted[][2] = {
		{ "cycles", "ukh-H" }, { "cycles:u", "u---H" }, { "r8:k", "-k--H" },
		{ "cycles:h", "--h-H" }, { "cycles:G", "ukhG-" }, { "cycles:H", "ukh-H" },
		{ "cycles:HG", "ukhGH" }, { "cpu/event=8/ku", "uk--H" }, { "cpu/r8/:kG", "-k-G-" },
		{ "cycles:k:u", "uk--H" }, { "{cycles:u,r8}:k", "uk--H" },
		{ "cycles//kD", "-k--H" },
	};
	struct perf_event_attr a;
	unsigned int i;
	char found[6];

	for (i = 0; i < ARRAY_SIZE(counted); i++) {
		kpmc_event_attr(parse(test, counted[i][0], ARM)->event, &a);
		snprintf(found, sizeof(found), "%c%c%c%c%c", "u-"[a.exclude_user],
			 "k-"[a.exclude_kernel], "h-"[a.exclude_hv], "G-"[a.exclude_guest],
			 "H-"[a.exclude_host]);
		KUNIT_EXPECT_STREQ_MSG(test, &found[0], counted[i][1], "%s", counted[i][0]);
		KUNIT_EXPECT_TRUE(test, a.pinned && !a.exclude_idle && !a.sample_period);
	}
}

static void names(struct kunit *test)
{
	static const char * const expected[] = {
		"LLC-loads:u", "cpu/event=1,inv/k", "mine", "r1A",
	};
	const struct kpmc_events *events;
	unsigned int i;

	events = parse(test, " llc-LOADS:u , cpu/event=1, inv/k,cpu_core/name=mine,event=2/,r1A\n",
		       INTEL);
	KUNIT_ASSERT_EQ(test, events->nr, ARRAY_SIZE(expected));
	for (i = 0; i < events->nr; i++)
		KUNIT_EXPECT_STREQ(test, &events->event[i].name[0], expected[i]);
	KUNIT_EXPECT_STREQ(test, &events->event[1].pmu[0], "");
	KUNIT_EXPECT_STREQ(test, &events->event[2].pmu[0], "cpu_core");
}

static void refusals(struct kunit *test)
{
	static const struct {
		enum kpmc_vendor vendor;
		const char *text;
		const char *cause;
	} cases[] = {
		{ ARM, "cycels:u", "unknown event 'cycels'; the nearest is 'cycles'" },
		{ ARM, "instr", "the nearest is 'instructions'" },
		{ ARM, "stalls", "the nearest is 'stalled-cycles-" },
		{ ARM, "LLC_load_miss", "the nearest is 'LLC-load-misses'" },
		{ ARM, "r10000000000000000", "unknown event" },
		{ ARM, "", "event 1 of the list is empty" },
		{ ARM, "cycles,,time", "event 2 of the list is empty" },
		{ ARM, "cycles,CYCLES", "cycles is in the list twice" },
		{ ARM, "r1,r2,r3,r4,r5,r6,r7,r8,r9", "r9: a list has at most 8 events" },
		{ ARM, "cycles:p", "cycles:p: 'p' is for sampling" },
		{ INTEL, "cpu/event=0,umask=0x80/", "a top-down metric" },
		{ ARM, "cycles:z", "cycles:z: unknown modifier 'z'" },
		{ ARM, "cpu/inst_retired/", "only the kpmc command resolves" },
		{ ARM, "cycles:", "no modifier after the colon" },
		{ ARM, "time:k", "time takes no modifier" },
		{ ARM, "cpu/event=8", "the closing / is missing" },
		{ ARM, "cpu/event=eight/", "'eight' is not a number" },
		{ ARM, "cpu/event=0x10000/", "0x10000 does not fit in 'event'" },
		{ ARM, "cpu/event=8,cmask=1/", "no term 'cmask'" },
		{ ARM, "cpu/time/", "'time' is for sampling" },
		{ ARM, "cpu/name=x/", "either one event's name or its numbers" },
		{ ARM, "cpu/cycles,event=8/", "either one event's name or its numbers" },
		{ ARM, "cpu/event=8,name=a\"b/", "a name is 1 to 63 letters" },
		{ ARM, "/event=8/", "is not the name of a PMU" },
		{ INTEL, "cpu/event=0x1c7/", "0x1c7 does not fit in 'event'" },
		{ INTEL, "cpu/event=1,edge=2/", "0x2 does not fit in 'edge'" },
		{ AMD, "cpu/event=1,umask=0x100/", "0x100 does not fit in 'umask'" },
		{ AMD, "cpu/event=1,any/", "no term 'any'" },
	};
	struct kpmc_error error;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		int ret;

		error.text[0] = '\0';
		ret = kpmc_events_parse(test->priv, cases[i].text, cases[i].vendor, &error);
		KUNIT_EXPECT_TRUE_MSG(test, ret < 0 && strstr(error.text, cases[i].cause), "%s: %s",
				      cases[i].text, error.text);
	}
}

static void ratios(struct kunit *test)
{
	static const char * const cases[][2] = {
		{ "cycles,instructions", " ipc=1/0*1" },
		{ "instructions:k,cycles,cycles:k", " ipc:k=0/2*1" },
		{ "cycles:u,instructions:k", "" },
		{ "time,instructions", "" },
		{ "a/cycles/,b/cycles/,b/instructions/", " ipc=2/1*1" },
		{ "branches,branch-misses,instructions",
		  " branch-misses%=1/0*100 branch-misses/ki=1/2*1000" },
		{ "cache-misses,cache-references", " cache-misses%=0/1*100" },
		{ "LLC-stores,LLC-loads,LLC-load-misses", " LLC-load-misses%=2/1*100" },
		{ "cpu-cycles,instructions", " ipc=1/0*1" },
		{ "a/cycles/,cycles,instructions", " ipc=2/1*1" },
		{ "cpu/r1,name=l2-misses/,cpu/r2,name=l2-references/,instructions",
		  " l2-misses%=0/1*100 l2-misses/ki=0/2*1000" },
		{ "cpu/r1,name=l2-misses/u,instructions", "" },
	};
	struct kpmc_ratios *found = kunit_kzalloc(test, sizeof(*found), GFP_KERNEL);
	const struct kpmc_ratio *r;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, found);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[80] = "";
		int n = 0;

		kpmc_ratios_find(found, parse(test, cases[i][0], INTEL));
		for (r = found->ratio; r < found->ratio + found->nr; r++)
			n += scnprintf(text + n, sizeof(text) - n, " %s=%u/%u*%u", r->name, r->num,
				       r->den, r->scale);
		KUNIT_EXPECT_STREQ(test, &text[0], cases[i][1]);
	}
}

static void caveats(struct kunit *test)
{
	const struct kpmc_event *event = parse(test, "cache-misses:k,cycles,r3", AMD)->event;

	KUNIT_EXPECT_NOT_NULL(test, strstr(kpmc_event_caveat(&event[0], AMD) ?: "", "L2"));
	KUNIT_EXPECT_NOT_NULL(test, strstr(kpmc_event_caveat(&event[0], ARM) ?: "", "L1"));
	KUNIT_EXPECT_NULL(test, kpmc_event_caveat(&event[0], INTEL));
	KUNIT_EXPECT_NULL(test, kpmc_event_caveat(&event[1], AMD));
	KUNIT_EXPECT_NULL(test, kpmc_event_caveat(&event[2], AMD));
}

static int events_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct kpmc_events), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case events_cases[] = {
	KUNIT_CASE(encodings),
	KUNIT_CASE(modifiers),
	KUNIT_CASE(names),
	KUNIT_CASE(refusals),
	KUNIT_CASE(ratios),
	KUNIT_CASE(caveats),
	{}
};

static struct kunit_suite events_suite = {
	.name = "kpmc_events",
	.init = events_init,
	.test_cases = events_cases,
};

kunit_test_suite(events_suite);

MODULE_DESCRIPTION("KUnit tests of kpmc's event lists");
MODULE_LICENSE("GPL");

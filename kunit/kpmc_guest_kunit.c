// SPDX-License-Identifier: GPL-2.0
/*
 * What <kpmc/guest.h> refuses. Counting a real guest needs KVM and user space.
 */
#include <kpmc/guest.h>
#include <kunit/test.h>
#include <linux/module.h>

static void bad_requests_are_refused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, PTR_ERR(kpmc_guest_open("cycles", 0)), -ESRCH);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kpmc_guest_open("cycles:G", 1)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kpmc_guest_open("time", 1)), -EINVAL);
}

static void a_failed_open_reads_nothing(struct kunit *test)
{
	struct kpmc_guest *guest = kpmc_guest_open("cycles", 0);
	struct kpmc_guest_reading reading;

	KUNIT_EXPECT_EQ(test, kpmc_guest_read(guest, &reading, 1), -ENODATA);
	kpmc_guest_close(guest);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bad_requests_are_refused),
	KUNIT_CASE(a_failed_open_reads_nothing),
	{}
};

static struct kunit_suite suite = {
	.name = "kpmc_guest",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("kpmc tests: guests");
MODULE_LICENSE("GPL");

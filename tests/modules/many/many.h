/* SPDX-License-Identifier: GPL-2.0 */
#include <kpmc/kpmc.h>
#include <linux/module.h>

/* Each region has a call site, so that switching its key has code to patch. */
#define DEFINE_ONE(name)			\
	DEFINE_KPMC_REGION(name);		\
	static void __used use_##name(void)	\
	{					\
		KPMC_SCOPE(name);		\
	}

#define ALL(...) __VA_ARGS__

#define DEFINE_TEN(name) \
	ALL(DEFINE_ONE(name##0) DEFINE_ONE(name##1) DEFINE_ONE(name##2) DEFINE_ONE(name##3) \
	    DEFINE_ONE(name##4) DEFINE_ONE(name##5) DEFINE_ONE(name##6) DEFINE_ONE(name##7) \
	    DEFINE_ONE(name##8) DEFINE_ONE(name##9))

#define DEFINE_HUNDRED(name) \
	ALL(DEFINE_TEN(name##0) DEFINE_TEN(name##1) DEFINE_TEN(name##2) DEFINE_TEN(name##3) \
	    DEFINE_TEN(name##4) DEFINE_TEN(name##5) DEFINE_TEN(name##6) DEFINE_TEN(name##7) \
	    DEFINE_TEN(name##8) DEFINE_TEN(name##9))

MODULE_DESCRIPTION("Many regions for kpmc's tests");
MODULE_LICENSE("GPL");

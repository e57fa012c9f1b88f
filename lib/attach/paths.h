/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call tree. A *path* is a chain of attached functions that has really run, from the
 * outermost one down. It has counts of its own on each CPU.
 *
 * A path is known by its caller's path and its function. The first call that takes it
 * claims an entry in a table, which was allocated when the functions were attached. Later
 * calls find that entry through a cache, always in the same number of instructions.
 */
#ifndef _KPMC_ATTACH_PATHS_H
#define _KPMC_ATTACH_PATHS_H

#include <kpmc/impl.h>
#include <linux/atomic.h>
#include <linux/hash.h>

#include "core/error.h"

#define KPMC_PATH_CACHE_BITS	15

/* IDs start here, above every context. See kpmc_path_key(). */
#define KPMC_FIRST_PATH_ID	BIT(24)

/* Only handlers on its CPU write this, and the kernel does not let handlers nest. */
struct kpmc_path_counts {
	u64 calls;			/* that were recorded */
	u64 skipped;			/* that sampling passed over */
	u64 inner_calls;		/* below the recorded ones, at any depth */
	u64 unmeasured;			/* directly below those, and not recorded */
	struct {
		s64 sum;
		s64 self;		/* less the recorded calls that ran inside */
	} event[KPMC_MAX_EVENTS];
	u32 skip;			/* calls to pass over before the next sample */
};

struct kpmc_path {
	u64 key;
	u32 id;				/* never reused; 0 while the entry is free */
	u32 live;			/* @id while its function is attached, and then 0 */
	struct kpmc_path_counts __percpu *counts;
	struct kpmc_paths *owner;	/* NULL while the entry is free */
	struct kpmc_path *next;		/* of its owner's */
	struct kpmc_path *parent;	/* NULL for an outermost call */
	atomic_t children;
};

/* The paths that end in one function. This outlives it for as long as paths lead through it. */
struct kpmc_paths {
	u32 serial;
	struct kpmc_path *first;
	struct kpmc_path *others;	/* for its calls on paths that found no room */
	unsigned int nr_left;		/* once it is closed: paths that are not freed yet */
	char name[];			/* of the row; empty for a reference probe */
};

extern struct kpmc_path **kpmc_path_cache;

/* @from is the ID of the caller's path or, for an outermost call, its context. */
static __always_inline u64 kpmc_path_key(u32 from, const struct kpmc_paths *paths)
{
	return (u64)from << 32 | paths->serial;
}

static __always_inline struct kpmc_path **kpmc_path_cache_entry(u64 key)
{
	return &kpmc_path_cache[hash_64(key, KPMC_PATH_CACHE_BITS)];
}

/* The path of @key if that is in the cache, or else NULL. Any context. */
static __always_inline struct kpmc_path *kpmc_path_cached(u64 key)
{
	struct kpmc_path *path = READ_ONCE(*kpmc_path_cache_entry(key));

	/* Pairs with the release in kpmc_path_claim(). */
	return likely(smp_load_acquire(&path->key) == key) ? path : NULL;
}

/*
 * Find or make the path of @key, below @parent or NULL, and put it in the cache. If there
 * is no room, this returns the function's path for all others. Only for a probe's handler.
 */
struct kpmc_path *kpmc_path_find(struct kpmc_paths *paths, struct kpmc_path *parent, u64 key);

/* For calibration: make the next calls of a function miss the cache. */
void kpmc_paths_evict(const struct kpmc_paths *paths);

/* The rest needs kpmc_mutex. */

/* The memory that the table will take more, once @nr functions have been added. */
u64 kpmc_paths_memory(unsigned int nr);

/* Make room for a function's paths. Returns an ERR_PTR() on failure. */
struct kpmc_paths *kpmc_paths_create(const char *name, struct kpmc_error *error);

/* Zero the counts of a function whose row has been stopped for a grace period. */
void kpmc_paths_clear(struct kpmc_paths *paths);

/*
 * Detaching takes three steps once the function's probes are gone. After the first, calls
 * that return are no longer counted. The second must wait for a grace period after that.
 * The third frees what the second has left unused, for any number of functions at once.
 */
void kpmc_paths_close(struct kpmc_paths *paths);
void kpmc_paths_release(struct kpmc_paths *paths);
void kpmc_paths_collect(void);

/* Free the table. Every function has been released, and no call can return to kpmc. */
void kpmc_paths_exit(void);

/* Entries of the table by their index, free ones too. Returns NULL past the last. */
struct kpmc_path *kpmc_path_at(unsigned int index);

#define kpmc_for_each_path_of(path, paths) \
	for ((path) = READ_ONCE((paths)->first); (path); (path) = (path)->next)

#endif

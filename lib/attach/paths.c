// SPDX-License-Identifier: GPL-2.0
/*
 * The table of paths. paths.h has the overview.
 *
 * The table grows in chunks as functions are attached, and any function may use any entry.
 * Entries stay where they are until the last function goes, since a call that sleeps
 * points at its path for any length of time.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "attach/paths.h"
#include "core/region/memory.h"

#define BASE_PATHS		1024
#define PATHS_PER_FUNCTION	16
/* These are left for the reference probes, which must not be calibrated on a full table. */
#define SPARE_PATHS		64

#define CHUNK_PATHS		64
#define MAX_CHUNKS		8192

struct kpmc_path_chunk {
	struct kpmc_path_counts __percpu *counts;
	struct kpmc_path path[CHUNK_PATHS];
};

static struct kpmc_path_table {
	struct kpmc_path *cache[BIT(KPMC_PATH_CACHE_BITS)];
	struct kpmc_path_chunk *chunk[MAX_CHUNKS];
} *table;

struct kpmc_path **kpmc_path_cache __read_mostly;

/* What an empty entry of the cache points at. No key is 0. */
static struct kpmc_path no_path;

static unsigned int nr_chunks, nr_functions, last_serial;
static atomic_t nr_free, cursor;
static atomic_t next_id = ATOMIC_INIT(KPMC_FIRST_PATH_ID);

struct kpmc_path * __kprobes kpmc_path_at(unsigned int index)
{
	/* Pairs with the release in kpmc_paths_grow(). */
	if (index / CHUNK_PATHS >= smp_load_acquire(&nr_chunks))
		return NULL;
	return &table->chunk[index / CHUNK_PATHS]->path[index % CHUNK_PATHS];
}

/*
 * Give @paths a new path, unless that would leave fewer than @spare. Two CPUs may make
 * the same path at once. It then has two entries, which readers add up by their names.
 */
static struct kpmc_path * __kprobes kpmc_path_claim(struct kpmc_paths *paths,
						    struct kpmc_path *parent, u64 key, int spare)
{
	int free = atomic_read(&nr_free);
	struct kpmc_path *path;

	do {
		if (free <= spare)
			return NULL;
	} while (!atomic_try_cmpxchg(&nr_free, &free, free - 1));

	/* One entry is now ours, and it only remains to find it. */
	do {
		path = kpmc_path_at(atomic_fetch_inc(&cursor));
		if (!path)
			atomic_set(&cursor, 0);
	} while (!path || READ_ONCE(path->owner) || cmpxchg(&path->owner, NULL, paths));

	path->parent = parent;
	if (parent)
		atomic_inc(&parent->children);
	path->live = atomic_fetch_inc(&next_id);
	WRITE_ONCE(path->id, path->live);
	/* The cache may still point here, and so may a reader of the table. */
	smp_store_release(&path->key, key);

	do {
		path->next = READ_ONCE(paths->first);
	} while (cmpxchg(&paths->first, path->next, path) != path->next);
	return path;
}

struct kpmc_path * __kprobes kpmc_path_find(struct kpmc_paths *paths, struct kpmc_path *parent,
					    u64 key)
{
	struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		if (path->key == key)
			break;
	if (!path)
		path = kpmc_path_claim(paths, parent, key, paths->name[0] ? SPARE_PATHS : 0);
	if (!path)
		return paths->others;

	WRITE_ONCE(*kpmc_path_cache_entry(key), path);
	return path;
}

void kpmc_paths_evict(const struct kpmc_paths *paths)
{
	struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		WRITE_ONCE(*kpmc_path_cache_entry(path->key), &no_path);
}

static u64 kpmc_paths_chunk_size(void)
{
	return sizeof(struct kpmc_path_chunk) +
	       (u64)num_possible_cpus() * CHUNK_PATHS * sizeof(struct kpmc_path_counts);
}

static unsigned int kpmc_paths_chunks_for(unsigned int functions)
{
	return min(DIV_ROUND_UP(BASE_PATHS + functions * PATHS_PER_FUNCTION, CHUNK_PATHS),
		   MAX_CHUNKS + 0U);
}

u64 kpmc_paths_memory(unsigned int nr)
{
	unsigned int wanted = max(kpmc_paths_chunks_for(nr_functions + nr), nr_chunks);

	return (table ? 0 : sizeof(*table)) + (wanted - nr_chunks) * kpmc_paths_chunk_size();
}

static int kpmc_paths_no_memory(struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOMEM, "no memory for the paths of calls (-ENOMEM)");
}

static int kpmc_paths_start(struct kpmc_error *error)
{
	unsigned int i;
	int ret;

	ret = kpmc_memory_take(sizeof(*table), "the paths of calls", error);
	if (ret)
		return ret;
	table = kvzalloc(sizeof(*table), KPMC_GFP);
	if (!table) {
		kpmc_memory_give_back(sizeof(*table));
		return kpmc_paths_no_memory(error);
	}

	for (i = 0; i < ARRAY_SIZE(table->cache); i++)
		table->cache[i] = &no_path;
	kpmc_path_cache = table->cache;
	return 0;
}

static int kpmc_paths_grow(struct kpmc_error *error)
{
	struct kpmc_path_chunk *chunk;
	unsigned int i;
	int ret;

	if (nr_chunks == MAX_CHUNKS)
		return kpmc_paths_no_memory(error);
	ret = kpmc_memory_take(kpmc_paths_chunk_size(), "the paths of calls", error);
	if (ret)
		return ret;

	chunk = kzalloc(sizeof(*chunk), KPMC_GFP);
	if (chunk)
		chunk->counts = __alloc_percpu_gfp(CHUNK_PATHS * sizeof(*chunk->counts),
						   SMP_CACHE_BYTES,
						   GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!chunk || !chunk->counts) {
		kfree(chunk);
		kpmc_memory_give_back(kpmc_paths_chunk_size());
		return kpmc_paths_no_memory(error);
	}

	for (i = 0; i < CHUNK_PATHS; i++)
		chunk->path[i].counts = chunk->counts + i;
	table->chunk[nr_chunks] = chunk;
	/* Handlers may be searching the table. */
	smp_store_release(&nr_chunks, nr_chunks + 1);
	atomic_add(CHUNK_PATHS, &nr_free);
	return 0;
}

struct kpmc_paths *kpmc_paths_create(const char *name, struct kpmc_error *error)
{
	size_t size = strlen(name) + 1;
	struct kpmc_paths *paths = kzalloc(struct_size(paths, name, size), GFP_KERNEL);
	int ret = 0;

	if (!paths)
		return ERR_PTR(kpmc_paths_no_memory(error));
	memcpy(paths->name, name, size);
	paths->serial = ++last_serial;

	if (!table)
		ret = kpmc_paths_start(error);
	while (!ret && nr_chunks < kpmc_paths_chunks_for(nr_functions + 1))
		ret = kpmc_paths_grow(error);
	while (!ret) {
		/* No call has this key, since no ID and no context is U32_MAX. */
		paths->others = kpmc_path_claim(paths, NULL, kpmc_path_key(U32_MAX, paths),
						SPARE_PATHS);
		if (paths->others) {
			nr_functions++;
			return paths;
		}
		ret = kpmc_paths_grow(error);
	}
	kfree(paths);
	return ERR_PTR(ret);
}

static void kpmc_path_clear(struct kpmc_path *path)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(path->counts, cpu), 0, sizeof(struct kpmc_path_counts));
}

void kpmc_paths_clear(struct kpmc_paths *paths)
{
	struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		kpmc_path_clear(path);
}

void kpmc_paths_close(struct kpmc_paths *paths)
{
	struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		WRITE_ONCE(path->live, 0);
}

void kpmc_paths_release(struct kpmc_paths *paths)
{
	struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		paths->nr_left++;
	nr_functions--;
}

/* Whether @path is a released function's, and leads to no other. */
static bool kpmc_path_is_unused(const struct kpmc_path *path)
{
	/* Pairs with the release in kpmc_path_claim(). */
	return smp_load_acquire(&path->key) && path->owner->nr_left &&
	       !atomic_read(&path->children);
}

/* Returns the parent of @path, which may now be unused too. */
static struct kpmc_path *kpmc_path_free(struct kpmc_path *path)
{
	struct kpmc_path *parent = path->parent;

	if (!--path->owner->nr_left)
		kfree(path->owner);
	if (parent)
		atomic_dec(&parent->children);
	WRITE_ONCE(path->key, 0);
	WRITE_ONCE(path->id, 0);
	kpmc_path_clear(path);
	/* A handler may claim it at once. */
	smp_store_release(&path->owner, NULL);
	atomic_inc(&nr_free);
	return parent;
}

void kpmc_paths_collect(void)
{
	struct kpmc_path *path;
	unsigned int i;

	for (i = 0; (path = kpmc_path_at(i)); i++) {
		while (path && kpmc_path_is_unused(path))
			path = kpmc_path_free(path);
		cond_resched();
	}
}

void kpmc_paths_exit(void)
{
	if (!table)
		return;

	kpmc_paths_collect();
	kpmc_memory_give_back(sizeof(*table) + nr_chunks * kpmc_paths_chunk_size());
	while (nr_chunks) {
		free_percpu(table->chunk[--nr_chunks]->counts);
		kfree(table->chunk[nr_chunks]);
	}
	kvfree(table);
	table = NULL;
	atomic_set(&nr_free, 0);
	atomic_set(&cursor, 0);
}

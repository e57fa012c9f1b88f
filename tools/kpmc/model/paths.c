// SPDX-License-Identifier: GPL-2.0
/*
 * The shape of the call tree: which function each path ends in, and which path it extends.
 * It is a JSON object that has the entries of a file's "paths" under their IDs.
 * The rows hold the counts, by the same IDs.
 */
#include "dict.h"
#include "model/paths.h"

void paths_set(json_t *shape, s64 id, const struct link *link)
{
	json_t *parent = link->parent == NONE ? json_null() : json_integer(link->parent);

	dict_set(shape, id_key(id).s, json_pack("{sI,so,ss,ss?}", "id", id, "parent", parent,
						"name", link->name, "place", link->place));
}

/* Returns false if there is no such path, as in a snapshot taken while it was being added. */
bool paths_get(json_t *shape, s64 id, struct link *link)
{
	json_t *entry = json_object_get(shape, id_key(id).s);
	json_t *parent = json_object_get(entry, "parent");

	link->name = dict_text(entry, "name");
	link->parent = json_is_integer(parent) ? json_integer_value(parent) : NONE;
	link->place = dict_text(entry, "place");
	return entry;
}

/* Whether an ID stands for two functions. That takes a new load of kpmc. */
bool paths_conflict(json_t *a, json_t *b)
{
	const char *id;
	json_t *entry;

	json_object_foreach(a, id, entry) {
		json_t *name = json_object_get(json_object_get(b, id), "name");

		if (name && !json_equal(name, json_object_get(entry, "name")))
			return true;
	}
	return false;
}

/* Whether the path @id, or one that it extends, ends in the row @name. */
bool paths_lead_through(json_t *shape, s64 id, const char *name)
{
	struct link link;

	/* The limit ends a circle of parents. */
	for (size_t left = json_object_size(shape); left && paths_get(shape, id, &link); left--) {
		if (same(link.name, name))
			return true;
		id = link.parent;
	}
	return false;
}

/* Clear the paths of @r that are not below the row @root. Returns whether another had calls. */
bool paths_keep_below(const struct profile *p, struct row *r, const char *root)
{
	bool called = false;

	for (size_t i = 0; i < r->nr_paths; i++) {
		struct path *path = &r->paths[i];

		if (!paths_lead_through(p->shape, path->id, root))
			*path = (struct path){ path->id };
		called |= path_ran(path);
	}
	return called;
}

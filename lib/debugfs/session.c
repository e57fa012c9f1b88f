// SPDX-License-Identifier: GPL-2.0
/*
 * Sessions, their news, and the command "as". session.h has the overview.
 */
#include <linux/slab.h>

#include "core/lock.h"
#include "core/region/memory.h"
#include "debugfs/control.h"
#include "debugfs/feature.h"
#include "debugfs/session.h"

#define MAX_RULES	64

/* A command for the regions of modules that have yet to load. */
struct kpmc_rule {
	struct list_head node;
	const char *word;
	const char *glob;
	const char *rest;
	char text[];
};

static struct kpmc_session {
	/* Taken before every other lock of a command. Held while one of the session's runs. */
	struct mutex mutex;
	u64 id;				/* 0 if it is not open; changed under both mutexes */
	struct list_head rules;
	unsigned int nr_rules;

	/* Under kpmc_mutex: */
	struct kpmc_text news;		/* items, with commas between them */
	u64 lost;			/* items that did not fit */
} sessions[KPMC_NR_OWNERS];

/* Under kpmc_mutex. An owner is taken until all that it owned has been undone. */
static unsigned long open_owners, taken_owners = BIT(KPMC_BY_HAND);

unsigned long kpmc_session_owners(void)
{
	return open_owners;
}

int kpmc_session_open(void)
{
	unsigned int owner;

	mutex_lock(&kpmc_mutex);
	owner = ffz(taken_owners);
	if (owner < KPMC_NR_OWNERS) {
		taken_owners |= BIT(owner);
		open_owners |= BIT(owner);
		/* No ID comes again, so a late command cannot reach another's session. */
		WRITE_ONCE(sessions[owner].id, kpmc_new_epoch());
	}
	mutex_unlock(&kpmc_mutex);
	return owner < KPMC_NR_OWNERS ? owner : -EBUSY;
}

void kpmc_session_close(unsigned int owner)
{
	struct kpmc_session *session = &sessions[owner];
	const struct kpmc_feature * const *feature;
	struct kpmc_rule *rule, *next;
	struct kpmc_region *region;

	mutex_lock(&session->mutex);
	mutex_lock(&kpmc_mutex);
	WRITE_ONCE(session->id, 0);
	open_owners &= ~BIT(owner);
	kpmc_text_clear(&session->news);
	session->lost = 0;
	kpmc_for_each_region(region)
		region->holders &= ~BIT(owner);
	mutex_unlock(&kpmc_mutex);

	list_for_each_entry_safe(rule, next, &session->rules, node)
		kfree(rule);
	INIT_LIST_HEAD(&session->rules);
	session->nr_rules = 0;

	/* The features undo their settings before the core undoes those that they rely on. */
	kpmc_for_each_feature(feature)
		continue;
	while (feature-- != kpmc_features)
		if ((*feature)->session_closed)
			(*feature)->session_closed(owner);

	mutex_lock(&kpmc_mutex);
	taken_owners &= ~BIT(owner);
	mutex_unlock(&kpmc_mutex);
	mutex_unlock(&session->mutex);
}

void kpmc_session_tell(unsigned long owners, const struct kpmc_text *item)
{
	/* A reader that has stopped must not use up the machine's memory. */
	u64 max_pages = max_t(u64, kpmc_memory_limit() / 4, SZ_4M) >> PAGE_SHIFT;
	unsigned int owner;

	owners &= open_owners;
	for_each_set_bit(owner, &owners, KPMC_NR_OWNERS) {
		struct kpmc_session *session = &sessions[owner];

		if (item->error || session->news.nr_chunks + item->nr_chunks > max_pages) {
			session->lost++;
			continue;
		}
		if (session->news.nr_chunks)
			kpmc_text_puts(&session->news, ",\n");
		kpmc_text_append(&session->news, item);
	}
}

void kpmc_session_json(struct kpmc_json *json, unsigned int owner)
{
	struct kpmc_session *session = &sessions[owner];

	kpmc_features_call(session_reading, owner);
	kpmc_json_open(json, "session", '{');
	kpmc_json_u64(json, "id", session->id);
	kpmc_json_u64(json, "lost", session->lost + !!session->news.error);
	kpmc_json_open(json, "news", '[');
	if (!session->news.error)
		kpmc_text_append(json->text, &session->news);
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');

	if (!json->text->error) {
		kpmc_text_clear(&session->news);
		session->lost = 0;
	}
}

static int kpmc_session_run_rule(const struct kpmc_rule *rule, const char *glob, unsigned int owner,
				 struct kpmc_error *error)
{
	char *line = kasprintf(GFP_KERNEL, "%s %s %s", rule->word, glob, rule->rest);
	int ret;

	if (!line)
		return kpmc_fail(error, -ENOMEM, "no memory for a command (-ENOMEM)");
	ret = kpmc_control_run_as(line, owner, error);
	kfree(line);
	return ret;
}

/* @text is a command whose first argument is a glob of regions. */
static int kpmc_session_add_rule(const char *text, unsigned int owner, struct kpmc_error *error)
{
	struct kpmc_session *session = &sessions[owner];
	size_t size = strlen(text) + 1;
	struct kpmc_rule *rule;
	char *rest;
	int ret;

	if (session->nr_rules == MAX_RULES)
		return kpmc_fail(error, -ENOSPC, "a session can have at most %d commands for later",
				 MAX_RULES);
	rule = kmalloc(struct_size(rule, text, size), GFP_KERNEL);
	if (!rule)
		return kpmc_fail(error, -ENOMEM, "no memory for a command (-ENOMEM)");

	memcpy(rule->text, text, size);
	rest = rule->text;
	rule->word = kpmc_command_word(&rest);
	rule->glob = kpmc_command_word(&rest);
	rule->rest = rest;
	if (!rule->glob || !kpmc_control_takes_glob(rule->word))
		ret = kpmc_fail(error, -EINVAL, "later needs a command for a GLOB of regions");
	else	/* No region has this name, so only the other arguments are tried. */
		ret = kpmc_session_run_rule(rule, "/", owner, error);
	if (ret) {
		kfree(rule);
		return ret;
	}
	list_add_tail(&rule->node, &session->rules);
	session->nr_rules++;
	return 0;
}

static int kpmc_session_command(char **argv, struct kpmc_error *error)
{
	char *rest = argv[0], *word = kpmc_command_word(&rest);
	unsigned int owner;
	size_t later;
	int ret;
	u64 id;

	ret = kpmc_parse_number(word, "the session's ID", 1, S64_MAX, &id, error);
	if (ret)
		return ret;
	for (owner = KPMC_NR_OWNERS - 1; owner && READ_ONCE(sessions[owner].id) != id; owner--)
		continue;

	rest = skip_spaces(rest);
	later = str_has_prefix(rest, "later ");
	mutex_lock(&sessions[owner].mutex);
	if (sessions[owner].id != id)
		ret = kpmc_fail(error, -ENOENT, "there is no session %llu; is its file open?", id);
	else if (later)
		ret = kpmc_session_add_rule(rest + later, owner, error);
	else
		ret = kpmc_control_run_as(rest, owner, error);
	mutex_unlock(&sessions[owner].mutex);
	return ret;
}

static bool kpmc_rule_matches(const struct kpmc_rule *rule, struct kpmc_region *region)
{
	bool matches;

	mutex_lock(&kpmc_mutex);
	matches = region && kpmc_region_select(region, rule->glob);
	mutex_unlock(&kpmc_mutex);
	return matches;
}

/* A module's regions stay while it loads. It loads even if a command fails. */
static void kpmc_session_apply_rule(const struct kpmc_rule *rule, unsigned int owner,
				    const struct kpmc_module *module)
{
	char all[MODULE_NAME_LEN + sizeof("/*")];
	unsigned int nr = 0, nr_matches = 0;
	struct __kpmc_region *descriptor;
	struct kpmc_error error;
	int ret = 0;

	kpmc_for_each_descriptor(descriptor, module, &__kpmc_region_ops) {
		nr += !!descriptor->region;
		nr_matches += kpmc_rule_matches(rule, descriptor->region);
	}

	/* Each command takes a grace period, so make it one where that will do. */
	snprintf(all, sizeof(all), "%s/*", module->name);
	if (nr && nr_matches == nr)
		ret = kpmc_session_run_rule(rule, all, owner, &error);
	else if (nr_matches)
		kpmc_for_each_descriptor(descriptor, module, &__kpmc_region_ops)
			if (!ret && kpmc_rule_matches(rule, descriptor->region))
				ret = kpmc_session_run_rule(rule, descriptor->region->name, owner,
							    &error);
	if (ret)
		pr_notice("%s: cannot %s for a recording: %s\n", module->name, rule->word,
			  error.text);
}

static void kpmc_session_module_coming(const struct kpmc_module *module)
{
	const struct kpmc_rule *rule;
	unsigned int owner;

	for (owner = 1; owner < KPMC_NR_OWNERS && module->name; owner++) {
		mutex_lock(&sessions[owner].mutex);
		list_for_each_entry(rule, &sessions[owner].rules, node)
			kpmc_session_apply_rule(rule, owner, module);
		mutex_unlock(&sessions[owner].mutex);
	}
}

static int kpmc_session_init(void)
{
	struct kpmc_session *session;

	for (session = sessions; session < sessions + KPMC_NR_OWNERS; session++) {
		mutex_init(&session->mutex);
		INIT_LIST_HEAD(&session->rules);
		kpmc_text_init(&session->news);
	}
	return 0;
}

const struct kpmc_feature kpmc_session_feature = {
	.init = kpmc_session_init,
	.commands = (const struct kpmc_command[]) {
		{ "as", "ID [later] COMMAND", 1, 1, .takes_rest = true,
		  .run = kpmc_session_command },
		{}
	},
	.module_coming = kpmc_session_module_coming,
};

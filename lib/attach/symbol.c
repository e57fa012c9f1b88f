// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the functions that a command's patterns mean, in one pass over kallsyms.
 *
 * Given a name, kprobes take the first symbol that has it, and a row's name has no
 * module in it. So of several functions with one name, none is attached.
 */
#include <linux/slab.h>

#include "attach/symbol.h"

/* The entry point of the system call sys_NAME has this before its name. */
#define SYSCALL_PREFIX	(IS_ENABLED(CONFIG_ARM64) ? "__arm64_" : \
			 IS_ENABLED(CONFIG_X86_64) ? "__x64_" : "")

struct search {
	struct kpmc_patterns *patterns;
	struct list_head *symbols;
	/* Such as NAME.isra.0, where only NAME matches. That is their @function. */
	struct list_head copies;
	unsigned int nr_found;
};

/* The compiler moves a function's unlikely blocks to NAME.cold, which is jumped to. */
static bool kpmc_is_fragment(const char *name)
{
	return strstr(name, ".cold");
}

/* What the tools put into the code: an assembler's marks, and the padding before a function. */
static bool kpmc_is_marker(const char *name)
{
	return name[0] == '$' || name[0] == '.' || str_has_prefix(name, "__pfx_") ||
	       str_has_prefix(name, "__cfi_");
}

/*
 * A driver's private copy of kpmc does not count as kpmc's own. The handlers never
 * call it, so it is as safe to probe as the rest of that driver.
 */
static bool kpmc_is_own(const char *module, const char *name)
{
	if (IS_ENABLED(CONFIG_KPMC) && !strcmp(module, KPMC_VMLINUX))
		return str_has_prefix(name, "kpmc_") || str_has_prefix(name, "__kpmc_");
	return !strcmp(module, KBUILD_MODNAME);
}

/* Add @line to @list as the function that the first @length bytes of @function name. */
static int kpmc_search_add(struct search *s, struct list_head *list, const struct kpmc_line *line,
			   const char *function, size_t length, const struct kpmc_pattern *pattern)
{
	struct kpmc_symbol *symbol = list_last_entry(list, struct kpmc_symbol, node);

	/* An earlier pattern may have matched this line too. */
	if (list_empty(list) || symbol->line != line->number) {
		if (++s->nr_found > KPMC_MAX_MATCHES)
			return -E2BIG;
		symbol = kzalloc(sizeof(*symbol), GFP_KERNEL);
		if (!symbol)
			return -ENOMEM;
		list_add_tail(&symbol->node, list);
	} else if (symbol->named || pattern->is_glob) {
		return 0;
	}

	symbol->line = line->number;
	symbol->named = !pattern->is_glob;
	strscpy(symbol->module, line->module, sizeof(symbol->module));
	strscpy(symbol->function, function, min(length + 1, sizeof(symbol->function)));
	if (strscpy(symbol->entry, line->name, sizeof(symbol->entry)) < 0)
		kpmc_symbol_refuse(symbol, -ENAMETOOLONG, "...: its name is over %d bytes",
				   KPMC_FUNCTION_SIZE - 1);
	return kstrtoul(line->address, 16, &symbol->address);
}

/* @dot is the first in the line's name, and @syscall the short form of that. Both may be NULL. */
static int kpmc_search_try(struct search *s, struct kpmc_pattern *pattern,
			   const struct kpmc_line *line, char *dot, const char *syscall)
{
	const char *function = line->name;
	struct list_head *list = s->symbols;
	size_t length = KPMC_FUNCTION_SIZE;

	if (syscall && str_has_prefix(pattern->function, "sys_"))
		function = syscall;
	if (!kpmc_pattern_matches(pattern, line->module, function)) {
		bool is_copy;

		if (!dot)
			return 0;
		*dot = '\0';
		is_copy = kpmc_pattern_matches(pattern, line->module, function);
		*dot = '.';
		if (!is_copy)
			return 0;
		list = &s->copies;
		length = dot - function;
	}

	if (!line->is_code || kpmc_is_marker(line->name)) {
		pattern->matched_data |= list == s->symbols;
	} else if (kpmc_is_own(line->module, line->name)) {
		pattern->matched_own = true;
	} else if (!kpmc_is_fragment(line->name)) {
		pattern->matched = true;
		return kpmc_search_add(s, list, line, function, length, pattern);
	}
	return 0;
}

static int kpmc_search_visit(struct kpmc_line *line, void *data)
{
	const char *syscall = line->name + str_has_prefix(line->name, SYSCALL_PREFIX);
	char *dot = strchr(line->name, '.');
	struct kpmc_pattern *pattern;
	char initial = line->name[0];
	struct search *s = data;
	int ret;

	if (syscall == line->name)
		syscall = NULL;
	kpmc_for_each_pattern(pattern, s->patterns) {
		/* A command may have hundreds of patterns, so rule most of them out quickly. */
		if (pattern->initial && pattern->initial != initial && !syscall)
			continue;
		ret = kpmc_search_try(s, pattern, line, dot, syscall);
		if (ret)
			return ret;
	}
	return 0;
}

static int kpmc_search_check_matched(const struct kpmc_pattern *pattern, struct kpmc_error *error)
{
	const char *name = pattern->function;

	if (pattern->matched)
		return 0;
	if (pattern->is_glob)
		return kpmc_pattern_fail(pattern, pattern->matched_own ?
					 "matches only kpmc's own functions" :
					 "matches no function; is the module loaded?", error);
	if (kpmc_is_fragment(name))
		return kpmc_fail(error, -EINVAL,
				 "%.128s is a part of a function, and is never called", name);
	if (pattern->matched_own)
		return kpmc_fail(error, -EINVAL, "%.128s is one of kpmc's own functions", name);
	if (pattern->matched_data)
		return kpmc_fail(error, -EINVAL, "%.128s is not a function", name);
	return kpmc_fail(error, -ENOENT,
			 "%.96s: no such function in %s; it is unknown, inlined or not loaded",
			 name, pattern->module ?: "the kernel or a module");
}

void kpmc_symbol_free(struct kpmc_symbol *symbol)
{
	list_del(&symbol->node);
	kfree(symbol);
}

/* Refuse @symbol if it has a namesake, or drop it if that has the better claim to the name. */
static void kpmc_search_check_unique(struct search *s, struct kpmc_symbol *symbol)
{
	const struct kpmc_symbol *other;

	list_for_each_entry(other, s->symbols, node) {
		bool other_is_syscall;

		if (other == symbol || strcmp(other->function, symbol->function))
			continue;

		other_is_syscall = strcmp(other->function, other->entry);
		if (!other_is_syscall && strcmp(symbol->function, symbol->entry))
			return kpmc_symbol_free(symbol);
		if (other_is_syscall)
			continue;
		if (!strcmp(other->module, symbol->module))
			kpmc_symbol_refuse(symbol, -ENOTUNIQ,
					   " is ambiguous: %s has several functions of that name",
					   symbol->module);
		else
			kpmc_symbol_refuse(symbol, -ENOTUNIQ,
					   " is ambiguous: it is in %s and in %s; %s",
					   symbol->module, other->module, "write MODULE:FUNCTION");
		return;
	}
}

/* Note @copy in the function that it is a copy of. If there is none, it stands in for that. */
static void kpmc_search_place_copy(struct search *s, struct kpmc_symbol *copy)
{
	struct kpmc_symbol *symbol;
	bool known = false;

	/* Another pattern has asked for the copy itself. */
	list_for_each_entry(symbol, s->symbols, node)
		if (symbol->line == copy->line && !copy->named)
			return;

	list_for_each_entry(symbol, s->symbols, node) {
		if (strcmp(symbol->function, copy->function))
			continue;
		known = true;
		if (!strcmp(symbol->module, copy->module))
			strscpy(symbol->copy, copy->entry, sizeof(symbol->copy));
	}
	if (known)
		return;

	kpmc_symbol_refuse(copy, -ENOENT, ": no such function, but the compiler made %.96s of it",
			   copy->entry);
	list_move_tail(&copy->node, s->symbols);
}

int kpmc_symbols_find(struct kpmc_patterns *patterns, struct list_head *symbols,
		      struct kpmc_error *error)
{
	struct search s = { patterns, symbols, LIST_HEAD_INIT(s.copies) };
	struct kpmc_symbol *symbol, *next;
	struct kpmc_pattern *pattern;
	int ret;

	ret = kpmc_kallsyms_walk(kpmc_search_visit, &s);
	if (ret == -E2BIG)
		kpmc_fail(error, ret, "%.128s: one command can attach at most %d functions; %s",
			  patterns->pattern->function, KPMC_MAX_MATCHES, "use a narrower glob");
	else if (ret)
		kpmc_fail(error, ret, "%.128s: cannot read /proc/kallsyms (%pe)",
			  patterns->pattern->function, ERR_PTR(ret));
	kpmc_for_each_pattern(pattern, patterns)
		if (!ret)
			ret = kpmc_search_check_matched(pattern, error);

	if (!ret) {
		list_for_each_entry_safe(symbol, next, symbols, node)
			kpmc_search_check_unique(&s, symbol);
		list_for_each_entry_safe(symbol, next, &s.copies, node)
			kpmc_search_place_copy(&s, symbol);
	}
	kpmc_symbols_free(&s.copies);
	return ret;
}

void kpmc_symbols_free(struct list_head *symbols)
{
	struct kpmc_symbol *symbol, *next;

	list_for_each_entry_safe(symbol, next, symbols, node)
		kpmc_symbol_free(symbol);
}

char *kpmc_symbol_kprobe_name(const struct kpmc_symbol *symbol)
{
	if (!strcmp(symbol->module, KPMC_VMLINUX))
		return kstrdup(symbol->entry, GFP_KERNEL);
	return kasprintf(GFP_KERNEL, "%s:%s", symbol->module, symbol->entry);
}

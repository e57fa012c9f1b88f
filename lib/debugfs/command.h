/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The grammar of a command line. Nothing here has an effect.
 */
#ifndef _KPMC_DEBUGFS_COMMAND_H
#define _KPMC_DEBUGFS_COMMAND_H

#include <linux/types.h>

#include "core/error.h"

/* Bytes in a line, without its newline. */
#define KPMC_MAX_LINE		4096
#define KPMC_MAX_ARGUMENTS	8

struct kpmc_command {
	const char *word;
	const char *usage;		/* of its arguments */
	unsigned int min_arguments;
	unsigned int max_arguments;
	bool takes_rest;		/* its one argument may have blanks in it */
	bool slow;			/* too slow to run under the parameters' lock */
	/* @argv ends with NULL. No lock is held. On failure nothing has changed. */
	int (*run)(char **argv, struct kpmc_error *error);
	/* In place of that, if a session can own what it sets. @owner may be KPMC_BY_HAND. */
	int (*run_as)(char **argv, unsigned int owner, struct kpmc_error *error);
};

/* CRLF counts as two line ends; the empty line between them does nothing. */
static inline bool kpmc_ends_line(char c)
{
	return c == '\n' || c == '\r';
}

/*
 * Cut the @length bytes of @line, which has room for one more, into its first
 * word and the rest, without a comment. @word is NULL if nothing is left.
 */
int kpmc_command_split(char *line, size_t length, char **word, char **rest,
		       struct kpmc_error *error);

/* Cut the next word off *@text. Returns NULL if there is none. */
char *kpmc_command_word(char **text);

/* Cut @rest into @command's arguments. @argv has KPMC_MAX_ARGUMENTS + 1 entries. */
int kpmc_command_arguments(const struct kpmc_command *command, char *rest, char **argv,
			   struct kpmc_error *error);

/* Values. @what names the argument in the message. */
int kpmc_parse_switch(const char *text, bool *on, struct kpmc_error *error);
int kpmc_parse_number(const char *text, const char *what, u64 min, u64 max, u64 *number,
		      struct kpmc_error *error);

#endif

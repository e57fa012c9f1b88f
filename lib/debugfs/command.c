// SPDX-License-Identifier: GPL-2.0
/*
 * Cutting a command line into words, and reading their values. This file is
 * also built for the host, where tests/fuzz feeds it.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "debugfs/command.h"

#define BLANKS		" \t"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

char *kpmc_command_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS);

	if (!*word)
		return NULL;
	*text = word + strcspn(word, BLANKS);
	if (**text)
		*(*text)++ = '\0';
	return word;
}

int kpmc_command_split(char *line, size_t length, char **word, char **rest,
		       struct kpmc_error *error)
{
	if (length > KPMC_MAX_LINE)
		return kpmc_fail(error, -E2BIG, "the line is too long: over %d bytes",
				 KPMC_MAX_LINE);
	if (memchr(line, '\0', length))
		return kpmc_fail(error, -EINVAL, "the line has a NUL byte; is it UTF-16?");
	if (memchr(line, '\n', length) || memchr(line, '\r', length))
		return kpmc_fail(error, -EINVAL, "only one command can be written here at a time");
	line[length] = '\0';

	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';

	*rest = line;
	*word = kpmc_command_word(rest);
	return 0;
}

int kpmc_command_arguments(const struct kpmc_command *command, char *rest, char **argv,
			   struct kpmc_error *error)
{
	unsigned int n = 0;

	if (command->takes_rest) {
		argv[0] = rest + strspn(rest, BLANKS);
		n = !!*argv[0];
	} else {
		while (n <= KPMC_MAX_ARGUMENTS && (argv[n] = kpmc_command_word(&rest)))
			n++;
	}

	if (n < command->min_arguments || n > command->max_arguments)
		return kpmc_fail(error, -EINVAL, "too %s arguments; usage: %s %s",
				 n < command->min_arguments ? "few" : "many", command->word,
				 command->usage);
	argv[n] = NULL;
	return 0;
}

int kpmc_parse_switch(const char *text, bool *on, struct kpmc_error *error)
{
	*on = !strcasecmp(text, "on");
	if (!*on && strcasecmp(text, "off"))
		return kpmc_fail(error, -EINVAL, "'%.32s' is neither on nor off", text);
	return 0;
}

int kpmc_parse_number(const char *text, const char *what, u64 min, u64 max, u64 *number,
		      struct kpmc_error *error)
{
	if (kstrtou64(text, 10, number) || *number < min || *number > max)
		return kpmc_fail(error, -EINVAL,
				 "%s must be a number from %llu to %llu, not '%.32s'", what, min,
				 max, text);
	return 0;
}

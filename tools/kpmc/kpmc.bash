# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for kpmc(1). Commands and options come from --help, names from "kpmc list".

# Offer the lines of standard input that continue the word; $1 is a start that they all share.
_kpmc_offer() {
	local line typed=${COMP_WORDS[COMP_CWORD]}

	# Bash replaces only what follows the last colon or equals sign.
	[[ $typed = [:=] ]] && typed=
	while IFS= read -r line; do
		line=${1-}$line
		[[ $line = "$word"* ]] && COMPREPLY+=("${line:${#word} - ${#typed}}")
	done
}

_kpmc_names() {
	local copy=()

	[[ $COMP_LINE =~ --copy[=\ ]+([[:alnum:]_-]+) ]] && copy=(--copy "${BASH_REMATCH[1]}")
	"${COMP_WORDS[0]}" list "${copy[@]}" --names "$1" 2>/dev/null
}

# An instance's name may hold quotes and other characters that the shell would act on.
_kpmc_regions() {
	_kpmc_names regions | sed 's|[^[:alnum:]_./:=,+@%-]|\\&|g'
}

_kpmc_files() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -f -- "$word")
}

_kpmc() {
	local kpmc=${COMP_WORDS[0]} command=${COMP_WORDS[1]} line=${COMP_LINE:0:COMP_POINT}
	local word=${line##*[[:space:]]} before previous

	COMPREPLY=()
	before=${line%"$word"}
	previous=${before%"${before##*[![:space:]]}"}
	previous=${previous##*[[:space:]]}
	if [[ $word = --*=* ]]; then
		previous=${word%%=*}
		word=${word#*=}
	fi

	if ((COMP_CWORD == 1)) || [[ $command = help ]]; then
		_kpmc_offer < <("$kpmc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
		return
	fi
	case $command/$previous in
	record/--)
		mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
	*/-o | */--output)
		_kpmc_files ;;
	*/--copy)
		_kpmc_offer < <(_kpmc_names copies) ;;
	record/-p | record/--pid)
		_kpmc_offer < <(echo command) ;;
	record/--inside)
		_kpmc_offer < <(_kpmc_regions) ;;
	*/-e | */--event | */--events)
		_kpmc_offer "${word%"${word##*,}"}" < <(_kpmc_names events) ;;
	report/-f | report/--format)
		_kpmc_offer < <(printf '%s\n' table html pprof folded csv json prometheus) ;;
	diff/-f | diff/--format)
		_kpmc_offer < <(printf '%s\n' table markdown json) ;;
	selftest/-f | selftest/--format)
		_kpmc_offer < <(printf '%s\n' table json) ;;
	*/-[adnrstCI] | */--attach | */--cpu | */--cpus | */--delay | */--duration | */--interval | \
	*/--callees | */--depth | */--learn | */--min-share | */--slowest | \
	*/--margin | */--rounds | */--sample | */--sort | */--threshold | */--updates | */--vm)
		;;
	*)
		if [[ $before = *" -- "* ]]; then
			_kpmc_files
		elif [[ $word = -* ]]; then
			_kpmc_offer < <(echo --help; "$kpmc" help "$command" 2>/dev/null |
				sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
		else
			case $command/$previous in
			list/list) _kpmc_offer < <(printf '%s\n' regions benchmarks copies events) ;;
			top/* | record/*) _kpmc_offer < <(_kpmc_regions) ;;
			bench/*) _kpmc_offer < <(_kpmc_names benchmarks) ;;
			report/* | diff/*) _kpmc_files ;;
			esac
		fi ;;
	esac
}

complete -F _kpmc kpmc

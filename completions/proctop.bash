# shellcheck shell=bash
# Completes proctop's options in bash. The names come from the program, so they are always current.

# _proctop_values PROGRAM OPTION: what may follow the option, a name on each line.
_proctop_values() {
	case $2 in
	--view | --group | --format | -f)
		"$1" "$2" '?' 2>&1 | sed -n 's/.*use one of //p' | tr -s ', ' '\n'
		;;
	--columns | --sort | -o)
		"$1" --list-columns | awk '/^[^#]/ && !seen[$1]++ { print $1 }'
		;;
	--events | -e) "$1" --list-events | awk '/^[^#]/ { print $1 }' ;;
	--memory-unit | -E) printf '%s\n' k m g t p auto ;;
	--user | -u | -U) compgen -u ;;
	--pid | -p) compgen -G '/proc/[0-9]*' | cut -d/ -f3 ;;
	--job | -j) "$1" -n1 -d0.01 -f csv --view jobs --columns job | awk -F, 'NR > 1 { print $2 }' ;;
	--hosts) compgen -A hostname ;;
	*) return 1 ;;
	esac
}

_proctop() {
	local word=$2 option=$3 values earlier

	COMPREPLY=()
	# bash splits --view=memory in three.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ ${COMP_WORDS[COMP_CWORD]} != = ]] || word='' option=${COMP_WORDS[COMP_CWORD - 1]}

	if [[ $option == -- ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$word")
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		return
	elif values=$(_proctop_values "$1" "$option" 2>/dev/null); then
		[[ $word =~ ^(.*,|[+-]?) ]] && earlier=${BASH_REMATCH[0]}
		mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$values" -- "${word#"$earlier"}")
	elif [[ $word == -* ]]; then
		values=$("$1" --help | sed -En 's/^ +(-[[:alnum:]], )*(--[a-z-]+).*/\2/p')
		mapfile -t COMPREPLY < <(compgen -W "$values" -- "$word")
	fi
}

complete -o default -F _proctop proctop

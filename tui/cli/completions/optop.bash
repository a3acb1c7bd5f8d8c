# bash completion for optop(1).  optop lists its own words, so this never falls behind it.
_optop() {
	local word=${COMP_WORDS[COMP_CWORD]} i
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return
		fi
	done
	mapfile -t COMPREPLY < <(optop --complete "${COMP_WORDS[COMP_CWORD - 1]}" "$word" | cut -f1)
}
complete -o default -F _optop optop

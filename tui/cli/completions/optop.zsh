#compdef optop
# zsh completion for optop(1).  optop lists its own words, so this never falls behind it.
local dashes=${words[(i)--]}
local -a choices
if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi
choices=(${${(f)"$(optop --complete "$words[CURRENT-1]" "$words[CURRENT]")"}//$'\t'/:})
_describe optop choices || _files

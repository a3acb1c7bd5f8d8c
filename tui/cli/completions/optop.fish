# fish completion for optop(1).  optop lists its own words, so this never falls behind it.
function __optop_words
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    if set -l dashes (contains -i -- -- $words)
        set -e words[1..$dashes]
        complete -C (string join ' ' -- (string escape -- $words) "$word")
    else
        optop --complete $words[-1] "$word"
    end
end
complete -c optop -a '(__optop_words)'

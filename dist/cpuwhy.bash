# shellcheck shell=bash
# Completion for bash. Commands, options and their choices all come from the program's own --help.

# _cpuwhy_offer WORD CANDIDATE...: those that complete the last item of WORD, which may be a list.
_cpuwhy_offer() {
    local item=${1##*,} candidate
    for candidate in "${@:2}"; do
        [[ $candidate != "$item"* ]] || COMPREPLY+=("${1%"$item"}$candidate")
    done
}

# _cpuwhy_paths ACTION WORD: readline quotes them, and marks the folders.
_cpuwhy_paths() {
    compopt -o filenames
    mapfile -t COMPREPLY < <(compgen -A "$1" -- "$2")
}

# _cpuwhy_value KIND WORD PROGRAM COMMAND: KIND is what the help calls the option's value.
_cpuwhy_value() {
    local candidates=() field
    case $1 in
    PATH) _cpuwhy_paths file "$2" ;;
    FOLDER) _cpuwhy_paths directory "$2" ;;
    PROGRAM) _cpuwhy_paths command "$2" ;;
    *'|'*) IFS='|' read -ra candidates <<<"$1" ;;
    FIELD)
        # Not every field can be sorted by. One that cannot is wrong usage, which is status 2.
        while read -r field; do
            "$3" "$4" --sort "$field" -i /dev/null &>/dev/null
            (($? == 2)) || candidates+=("${field%_ns}")
        done < <("$3" "$4" --help | sed -En '/^Fields:/,$ s/^  ([a-z0-9_]+) .*/\1/p')
        ;;
    esac
    _cpuwhy_offer "$2" "${candidates[@]}"
}

_cpuwhy() {
    local program=${1/#\~\//$HOME/} word=$2 before=$3 command=explain help line n names=()
    local option='^ +((-[a-zA-Z]), )?(--[a-zA-Z-]+) ([^ ]*)'
    local -A values=()
    COMPREPLY=()

    for ((n = 1; n < COMP_CWORD; n++)); do
        [[ ${COMP_WORDS[n]} == -- ]] || continue
        if ((n == COMP_CWORD - 1)); then
            _cpuwhy_paths command "$word"
        else
            _cpuwhy_paths file "$word"
        fi
        return 0
    done

    if [[ $word != -* ]] && [[ $COMP_CWORD == 1 || $COMP_CWORD$before == 2help ]]; then
        mapfile -t names < <("$program" --help 2>/dev/null | sed -En 's/^  ([a-z]+) .*/\1/p')
        _cpuwhy_offer "$word" "${names[@]}"
        ((${#COMPREPLY[@]} || COMP_CWORD > 1)) || _cpuwhy_paths file "$word"
        return 0
    fi

    [[ ${COMP_WORDS[1]} == -* || -f ${COMP_WORDS[1]} ]] || command=${COMP_WORDS[1]}
    help=$("$program" "$command" --help 2>/dev/null) || return 0
    while IFS= read -r line; do
        [[ $line =~ $option ]] || continue
        names+=("${BASH_REMATCH[3]}")
        values[${BASH_REMATCH[3]}]=${BASH_REMATCH[4]}
        values[${BASH_REMATCH[2]:-${BASH_REMATCH[3]}}]=${BASH_REMATCH[4]}
    done <<<"$help"

    # bash makes a word of the = in --name=value.
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    # In -fo, the value is the last letter's.
    [[ $before != -[a-zA-Z]* ]] || before=-${before: -1}

    if [[ $before == -* && ${values[$before]-} ]]; then
        _cpuwhy_value "${values[$before]}" "$word" "$program" "$command"
    elif [[ $word != -* && ${help%%$'\n'*} =~ FILE|BEFORE ]]; then
        _cpuwhy_paths file "$word"
    else
        _cpuwhy_offer "$word" "${names[@]}"
    fi
}

complete -F _cpuwhy cpuwhy

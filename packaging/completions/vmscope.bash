# shellcheck shell=bash
# Completion for vmscope. Commands, options and views are read from its --help.

_vmscope_words() {
    local program=$1 command=$2 previous=$3 current=$4
    case $previous in
    --view | -v) "$program" report --help | awk '/^Views:/ { on = 1 } on && /^  / { print $1 }' ;;
    --metric) "$program" report --help | sed -n 's/^Metrics: //p' | tr -d , ;;
    --record) "$program" run --help | sed -n 's/.*--record.*Any of: //p' | tr -d , ;;
    --format) echo pprof otlp speedscope callgrind folded chrome pstats sqlite ;;
    --state) echo running global-lock lock blocked await idle ;;
    --signal) echo USR1 USR2 PWR WINCH HUP INT QUIT TERM ALRM ;;
    --clock) echo ticks exact ;;
    --time) echo wall cpu ;;
    --by) echo line function type ;;
    *) [[ $current != -* ]] || "$program" "$command" --help | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -- '--.*' ;;
    esac
}

_vmscope() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} words
    local previous=${COMP_WORDS[COMP_CWORD - 1]} chosen=""
    if ((COMP_CWORD == 1)); then
        words=$("$program" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $previous == -- ]]; then
        words=$(compgen -c -- "$current")
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        words=$(_vmscope_words "$program" "${COMP_WORDS[1]}" "$previous" "$current" 2>/dev/null)
    fi
    [[ ($previous == --record || $previous == --state) && $current == *,* ]] && chosen=${current%,*},
    mapfile -t COMPREPLY < <(compgen -P "$chosen" -W "${words:-}" -- "${current#"$chosen"}")
}

complete -o default -F _vmscope vmscope

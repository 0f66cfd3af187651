#compdef vmscope
# Completion for vmscope. Commands and options are read from its --help.

local program=$words[1] separator=${words[(i)--]}
if ((CURRENT == 2)); then
    compadd -- $($program --help | awk '/^  [a-z]/ { print $1 }')
elif ((separator < CURRENT)); then
    shift separator words
    ((CURRENT -= separator))
    _normal
elif [[ $words[CURRENT-1] == (--view|-v) ]]; then
    compadd -- $($program report --help | awk '/^Views:/ { on = 1 } on && /^  / { print $1 }')
elif [[ $words[CURRENT-1] == --state ]]; then
    _values -s , state running global-lock lock blocked await idle
elif [[ $words[CURRENT-1] == --record ]]; then
    _values -s , feature $($program run --help | sed -n 's/.*--record.*Any of: //p' | tr -d ,)
elif [[ $words[CURRENT-1] == --signal ]]; then
    compadd USR1 USR2 PWR WINCH HUP INT QUIT TERM ALRM
elif [[ $PREFIX == -* ]]; then
    compadd -- $($program $words[2] --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
else
    _files
fi

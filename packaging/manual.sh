#!/usr/bin/env bash
# Writes the manual page, with each command's part taken from its --help.
#   manual.sh VMSCOPE OUTPUT
set -euo pipefail
vmscope=$1

describe_commands() {
    for command in $("$vmscope" --help | awk '/^  [a-z]/ { print $1 }'); do
        "$vmscope" "$command" --help
    done | sed -E '
        s/\\/\\e/g
        s/-/\\-/g
        s/^usage: (.*)/.SS \1/
        /^Options:$/d
        s/^$/.PP/
        s/^  (([^ ]+, )?[^ ]+) +/.TP\n.B \1\n\\\&/'
}

sed -e "s/@VERSION@/$("$vmscope" --version)/" -e '/@COMMANDS@/{r /dev/stdin' -e 'd}' \
    "$(dirname "$0")/vmscope.1.in" <<<"$(describe_commands)" >"$2"

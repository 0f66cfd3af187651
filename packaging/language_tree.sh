#!/bin/sh
# language_tree.sh TREE COPY copies what a wheel, a gem or a rock holds of an installed tree.
# That is all but the files for VM authors, with no links, since a wheel cannot hold one.
set -eu

mkdir -p "$2"
copy=$(realpath "$2")
cd "$1"
cp -RL --parents bin lib/vmscope lib/libvmscope.a share/vmscope/source share/doc share/man \
    share/bash-completion share/zsh "$copy"

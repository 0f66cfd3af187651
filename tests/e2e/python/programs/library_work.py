"""A real workload from the standard library, which does the same on every run."""

import argparse
import ast
import difflib
import textwrap
import tomllib


def work():
    with open(textwrap.__file__) as file:
        source = file.read()
    tree = ast.parse(source)
    lines = ast.unparse(tree).splitlines()
    changes = list(difflib.unified_diff(source.splitlines(), lines))
    table = tomllib.loads("".join(f'[t{n}]\nx = [{n}.5, "s{n}"]\n' for n in range(300)))
    parser = argparse.ArgumentParser()
    for n in range(200):
        parser.add_argument(f"--option{n}", help=f"the option number {n}")
    return tree, lines, changes, table, parser, parser.format_help()

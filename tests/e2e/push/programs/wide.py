"""Allocates on more call paths than one request may hold, and on one that is too deep."""

import sys


def left(depth):
    return [left(depth - 1), right(depth - 1)] if depth else bytearray(8)


def right(depth):
    return [left(depth - 1), right(depth - 1)] if depth else bytearray(8)


def dive(depth):
    return dive(depth - 1) if depth else bytearray(8)


sys.setrecursionlimit(2000)
left(13)
dive(1100)

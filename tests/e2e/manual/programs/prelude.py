"""What the manual's fragments of Python leave to the reader."""


def load():
    return list(range(100))


def process(data):
    return sum(data)

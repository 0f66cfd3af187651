"""Tests for pytest. Those of `upload` wait for a service that is ready at once."""

import json
import statistics
import textwrap
import time

import pytest


@pytest.fixture
def service():
    time.sleep(0.25)  # planted: a fixed wait


@pytest.mark.parametrize("size", range(40))
def test_report(size):
    figures = json.loads(json.dumps(list(range(2000 + size))))
    assert textwrap.fill(" ".join(map(str, figures))).startswith("0 1 2")
    assert statistics.pstdev(figures) > 0


@pytest.mark.parametrize("attempt", range(24))
def test_upload(service, attempt):
    assert attempt >= 0

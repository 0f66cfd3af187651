"""Stands for the reader's own tests."""

import app


def test_checkout():
    app.main()

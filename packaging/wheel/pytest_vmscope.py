"""pytest loads this at every start, which must not fail in a Python that has no adapter."""

try:
    import vmscope  # noqa: F401
except ImportError:
    pytest_plugins = []
else:
    pytest_plugins = ["vmscope.pytest_plugin"]

"""A whole study from one file: its `schema`, its `plan`, the `run` and its `result`."""

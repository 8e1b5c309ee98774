"""Run folders: the store, the result, exports and the report."""

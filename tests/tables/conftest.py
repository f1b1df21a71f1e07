import importlib.util

# A GPU host may have neither, and needs none of these tests.
if not all(map(importlib.util.find_spec, ("pyarrow", "pandas", "polars"))):
    collect_ignore_glob = ["test_*.py"]

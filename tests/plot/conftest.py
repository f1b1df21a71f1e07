from importlib.util import find_spec

# A GPU host may lack these, and needs none of these tests.
collect_ignore_glob = [] if all(map(find_spec, ["matplotlib", "pyarrow"])) else ["test_*.py"]

from importlib.util import find_spec

# A GPU host may have only what the estimators need.
collect_ignore_glob = [] if all(map(find_spec, ["jinja2", "matplotlib", "pyarrow"])) else ["*.py"]

from importlib.util import find_spec

# `tox -e torch` requires PyTorch, and so can't pass by leaving these out.
collect_ignore = [] if find_spec("torch") else ["test_learning.py", "test_module.py"]

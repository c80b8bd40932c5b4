import sys
from importlib import import_module

import pytest

from mgbdt.errors import MissingExtraError


def test_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "mgbdt.torch", raising=False)
    with pytest.raises(MissingExtraError, match="pip install torch"):
        import_module("mgbdt.torch")

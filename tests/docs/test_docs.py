"""The manual's code runs, its links lead somewhere, and its reference leaves nothing out."""

import re
import runpy
from pathlib import Path

import pytest

from mgbdt.registry import registry

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
TORCH_GUIDE = ROOT / "docs/guides/torch.md"  # tests/torch_layer runs it, with PyTorch.
EXTRAS = "matplotlib onnxruntime shap statsmodels xgboost lightgbm distributed"


def each(paths):
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: path.relative_to(ROOT).as_posix()
    )


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    for module in EXTRAS.split():
        pytest.importorskip(module)


@each([page for page in PAGES if BLOCK.search(page.read_text("utf-8")) and page != TORCH_GUIDE])
def test_a_pages_code_runs(path, empty_folder):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(path.read_text("utf-8")):
        exec(compile(block, path.name, "exec"), namespace)


@each(sorted(ROOT.glob("examples/*.py")))
def test_an_example_runs(path, empty_folder, monkeypatch):
    monkeypatch.setattr("sys.argv", [path.name])
    runpy.run_path(str(path), run_name="__main__")


@each(PAGES)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text("utf-8")):
        page = path.parent / target if target else path
        assert page.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def test_the_config_reference_has_every_built_in_plugin():
    tool = runpy.run_path(str(ROOT / "docs/tools/reference.py"))
    tables = tool["tables"]()
    missing = [
        (family, name)
        for family, plugins in registry().classes.items()
        for name, (plugin, *_) in plugins.items()
        if plugin.__module__.startswith(tool["BUILT_IN"]) and f"**`{name}`**" not in tables
    ]
    assert missing == []

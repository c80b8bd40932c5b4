"""MkDocs hooks that bring into the site what the manual links to outside docs/.

The pages keep links that work in a clone, and these hooks redirect them.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": None, "CONTRIBUTING.md": None}
LINK = re.compile(r"\]\(([\w./-]+)(#[^)]*)?\)")
SHOWN = (".py", ".toml", ".yaml", ".json")


def on_files(files, config):
    pages = [*(ROOT / name for name in TOP_PAGES), *DOCS.rglob("*.md")]
    linked = {(page.parent / m[1]).resolve() for page in pages for m in LINK.finditer(_read(page))}
    for path in {*pages, *linked}:
        if path.exists() and not path.is_relative_to(DOCS):
            text = _redirect(_read(path), path) if path in pages else _listing(path)
            files.append(File.generated(config, _uri(path), content=text))
    return files


def on_page_markdown(markdown, page, **_):
    return markdown if page.file.generated_by else _redirect(markdown, DOCS / page.file.src_uri)


def _read(path):
    return path.read_text("utf-8")


def _uri(path):
    """Where a file or folder of the repository is in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix()
    return TOP_PAGES[name] or name if name in TOP_PAGES else f"source/{name}.md"


def _redirect(text, page):
    def link(match):
        target = _uri((page.parent / match[1]).resolve())
        relative = Path(os.path.relpath(target, Path(_uri(page)).parent))
        return f"]({relative.as_posix()}{match[2] or ''})"

    return LINK.sub(link, text)


def _listing(path):
    """A page that shows a file, or those in a folder."""
    inside = sorted(each for each in path.rglob("*") if each.suffix in SHOWN)
    blocks = (
        f'````{each.suffix[1:]} title="{each.relative_to(ROOT).as_posix()}"\n{_read(each)}\n````'
        for each in (inside if path.is_dir() else [path])
    )
    return "\n\n".join([f"# {path.relative_to(ROOT).as_posix()}", *blocks])

site_name: mgbdt
site_description: Learn from tables with trees
use_directory_urls: false
exclude_docs: tools/
not_in_nav: source/
hooks: [docs/tools/site_hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [mgbdt_core]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            extensions: [docs/tools/docstrings.py]
            filters: ["!^_", "!^model_config$"]
            inherited_members: true
            members_order: source
            show_bases: false
            show_labels: false
            show_source: false

nav:
  - Home: index.md
  - Use:
      - getting-started.md
      - insurance.md
      - presets.md
      - crosses.md
      - tuning.md
      - tables.md
      - dates-and-text.md
      - subjects.md
      - targets.md
      - monotone.md
      - intervals.md
      - representations.md
      - autoencoder.md
      - survival.md
      - censored.md
      - semi-supervised.md
      - editing.md
      - regularizing.md
      - inspecting.md
      - long-fits.md
      - serving.md
  - Run and deploy:
      - backends.md
      - gpu.md
      - dask.md
      - command-line.md
      - onnx.md
  - Extend:
      - plugins.md
      - plugins/layer.md
      - plugins/inverse.md
      - plugins/strategy.md
      - plugins/regularizer.md
      - architecture.md
      - CONTRIBUTING.md
  - Look up:
      - config.md
      - API reference:
          - api/mgbdt.md
          - api/censored.md
          - api/convex.md
          - api/plot.md
          - api/interfaces.md
          - api/specs.md
          - api/testing.md
      - glossary.md
      - methods.md
      - benchmarks.md
      - limits.md
      - model-file.md
      - CHANGELOG.md

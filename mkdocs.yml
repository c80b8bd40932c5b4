site_name: mgbdt
site_description: Learn from tables with trees
use_directory_urls: false
exclude_docs: tools/
not_in_nav: source/
hooks: [docs/tools/site_hooks.py, docs/tools/reference.py]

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
  - Start:
      - start/getting-started.md
      - start/from-lightgbm.md
      - start/presets.md
  - Guides:
      - Predict:
          - guides/insurance.md
          - guides/credit.md
          - guides/targets.md
          - guides/dates-and-text.md
          - guides/future.md
          - guides/histories.md
          - guides/subjects.md
          - guides/monotone.md
          - guides/interactions.md
          - guides/additive.md
          - guides/intervals.md
          - guides/tuning.md
          - guides/inspecting.md
      - Other jobs:
          - guides/ranking.md
          - guides/autoencoder.md
          - guides/representations.md
          - guides/survival.md
          - guides/censored.md
          - guides/semi-supervised.md
          - guides/editing.md
          - guides/torch.md
      - Scale and deploy:
          - guides/long-fits.md
          - guides/gpu.md
          - guides/dask.md
          - guides/serving.md
          - guides/onnx.md
      - Extend:
          - guides/plugins.md
          - guides/plugins/task.md
          - guides/plugins/finisher.md
          - guides/plugins/features.md
          - guides/plugins/layer.md
          - guides/plugins/inverse.md
          - guides/plugins/strategy.md
          - guides/plugins/regularizer.md
  - Reference:
      - reference/tables.md
      - reference/config.md
      - reference/command-line.md
      - reference/backends.md
      - reference/regularizing.md
      - reference/model-file.md
      - reference/limits.md
      - reference/glossary.md
      - Python API:
          - reference/api/mgbdt.md
          - reference/api/censored.md
          - reference/api/convex.md
          - reference/api/plot.md
          - reference/api/torch.md
          - reference/api/interfaces.md
          - reference/api/specs.md
          - reference/api/testing.md
      - CHANGELOG.md
  - Background:
      - background/methods.md
      - background/features.md
      - background/convex.md
      - background/benchmarks.md
      - background/speed.md
      - background/other-benchmarks.md
      - background/architecture.md
      - CONTRIBUTING.md

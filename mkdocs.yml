site_name: Gradwood
site_description: Fast, reproducible gradient-boosted trees for tables as they come
use_directory_urls: false # so that the site also opens from disk
exclude_docs: |
  /*.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false # it would come from a CDN

nav:
  - Home: index.md
  - Guide:
      - Fit and predict: guide.md
      - Tables: tables.md
      - Dates and free text: dates-and-text.md
      - Recipes: recipes.md
      - The untuned fit: defaults.md
      - Losses and metrics: losses.md
      - Validation: validation.md
      - Explaining: explaining.md
      - Random forests: forests.md
      - Linear models: linear.md
      - Optimizers: optimizers.md
      - Command line: command-line.md
  - Serving and scaling:
      - Serving: serving.md
      - Scaling: scaling.md
  - Migration:
      - From XGBoost: xgboost.md
      - Import and export: interchange.md
  - Reference:
      - Python API: reference.md
      - Parameters: parameters.md
      - Limits: limits.md
  - How it works:
      - Algorithms: algorithms.md
      - Exact and approximate splits: splits.md
      - Figures: figures.md
      - Architecture: architecture.md
      - Contributing: contributing.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/publish_sources.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # read the source, so that no engine need be built
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: # one entry may describe several arguments
              warn_unknown_params: false
              warn_missing_types: false

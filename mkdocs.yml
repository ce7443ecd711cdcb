site_name: mutatis
site_description: Counterfactual fairness by optimal transport
use_directory_urls: false  # so that the site opens from a folder too

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - cyclopts
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_style: numpy
            filters: ["!^_", "!^assigned$"]  # a method of Roles, for the layers above it
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Start:
      - Home: index.md
      - quick-start.md
      - reading.md
  - Worked jobs:
      - lending.md
      - pay-gap.md
      - shapes.md
  - Tasks:
      - audit.md
      - training.md
      - recourse.md
      - counterfactuals.md
      - causal.md
      - effects.md
      - registration.md
      - scale.md
      - cluster.md
      - gpu.md
  - Methods:
      - methods.md
      - metrics.md
      - solver.md
      - entropic.md
      - maps.md
      - lipschitz.md
  - Evidence:
      - accuracy.md
      - benchmarks.md
      - thesis.md
  - Reference:
      - reference.md
      - command-line.md
      - commands.md
      - tables.md
      - files.md
      - report.md
      - saving.md
  - Development:
      - architecture.md
      - contributing.md

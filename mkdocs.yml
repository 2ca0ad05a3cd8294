# `make docs` copies the pages into build/pages, in the repository's own layout, so that the same
# links work here and in the repository.
site_name: klondike-env
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  variant: classic
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: green}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: green}

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, training]
          options:
            docstring_options: {warnings: false}
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - README.md
  - docs/getting-started.md
  - The game:
      - docs/game.md
      - docs/deals.md
      - docs/environments.md
      - docs/observations.md
      - docs/jax.md
      - docs/changing-the-problem.md
  - Agents and training:
      - docs/agents.md
      - docs/model.md
      - docs/training.md
      - docs/libraries.md
      - examples/README.md
  - Results:
      - docs/evaluation.md
      - docs/viewing.md
      - docs/review.md
      - docs/solver.md
      - docs/results.md
  - Notebooks:
      - notebooks/1-tour.md
      - notebooks/2-train.md
      - notebooks/3-compare.md
      - notebooks/4-your-agent.md
      - notebooks/5-your-loop.md
      - notebooks/6-review.md
  - Reference:
      - docs/glossary.md
      - docs/reference.md
      - docs/internals.md
      - agents/klondike_agents/solver/PROOFS.md
      - CHANGELOG.md
      - CONTRIBUTING.md

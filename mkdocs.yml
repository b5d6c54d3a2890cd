# Read by Zensical: `python -m zensical serve`, from this folder.
site_name: mkm-models
site_description: Margin classifiers and clustering as explicit Pyomo models, with checked answers and proofs
strict: true
theme:
  font: false  # so that no page needs the network
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [maths.css]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: math
          class: maths
          format: !!python/name:scripts.site_maths.as_html
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            docstring_section_style: list
            members: false
nav:
  - Start:
      - index.md
      - tutorial.md
      - choosing.md
      - glossary.md
  - Any model:
      - switch.md
      - formulation-tools.md
      - polyhedra.md
      - cuts.md
      - study.md
      - report.md
  - Our models:
      - svm: models/svm.md
      - nmkm: models/nmkm.md
      - lmkm: models/lmkm.md
      - rsvm: models/rsvm.md
      - s3vm: models/s3vm.md
      - smkm: models/smkm.md
      - l2s3vm: models/l2s3vm.md
      - mmc: models/mmc.md
      - lemmas.md
      - editing.md
      - extending.md
  - Data and classifiers:
      - data.md
      - knowledge.md
      - labelling.md
      - classifiers.md
  - Solving and proving:
      - solvers.md
      - search.md
      - methods/bounds.md
      - certificates.md
      - checking.md
      - performance.md
      - reproduction.md
  - Reference:
      - cli.md
      - python.md
      - api.md
      - architecture.md
      - references.md

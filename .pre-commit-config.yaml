# The hooks use the project's own environment, so they have the versions that CI has.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: python3 scripts/bootstrap.py ruff check --fix
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: python3 scripts/bootstrap.py ruff format
        language: system
        types: [python]
        require_serial: true
      - id: imports
        name: import contracts
        entry: python3 scripts/bootstrap.py lint-imports
        language: system
        files: ^mkm_models/
        pass_filenames: false

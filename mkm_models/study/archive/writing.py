"""Running a study, and writing its archive."""

import hashlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ... import text
from ...api import export
from ...errors import InputError
from ...files import PathLike, check_writable, make_folder, plain, read_bytes, write_all
from ...standard import extract
from ...writers import FORMATS
from .. import privacy
from ..contest import observing
from ..contest.contestants import MODEL
from ..contest.definition import Study
from ..contest.one_run import Request
from ..contest.planning import Planned, tabulate
from ..reporting import Report, report
from ..reporting.testing import baseline_among
from ..runner import Runner
from ..runs.columns import COLUMNS
from ..runs.names import contestant_names, repeat_names
from ..tables import csv_of
from ..task import Row
from . import pins
from .definition import to_record
from .folder import (
    DATA,
    DEFINITION,
    HASHES,
    REQUIREMENTS,
    RUNS,
    SCRIPTS,
    Contents,
    changed_files,
    file_name,
    inside,
    recorded_hashes,
)
from .packing import Packer, from_here

README = """# A computational study

{conditions}

{findings}

## Contents

| Path | What it holds |
|---|---|
| `study.json` | The study's definition: instances, contestants, seeds and limits |
| `data/` | The instances |
| `scripts/` | The authors' own code, if the study has any |
| `models/` | Each model that was built, as a file that any solver reads |
| `logs/` | The log of each run, without its lines about a licence |
| `results/runs.csv` | A row for each run. Its column `log` names the run's log |
| `report/` | The tables and figures: `report.md`, and `report.tex` for pdfLaTeX |
| `requirements.txt` | The versions of all libraries |
| `SHA256SUMS` | A hash of each of these files |
{gaps}
## Replicating

Install the version of mkm-models that `requirements.txt` names, and then, in this folder:

```sh
pip install -r requirements.txt
mkm replicate .{flag}
```

This makes every run again, and says which objectives, statuses and rankings agree.
The runs took {seconds:,.0f} s in all.
{about_code}
The tables and figures alone come from `mkm report results/runs.csv -o FOLDER`.
"""
ABOUT_CODE = "\nWithout `--run-code` the command only shows the code that it would run.\n"


def _model_files(request: Request) -> Row:
    """In a worker: the model in the first format that can hold it, as texts by suffix."""
    with request.in_folder():
        model = request.model()
    form = extract(model)
    suffix = next((suffix for suffix, kind in FORMATS.items() if not form.missing(kind.takes)), ".lp")
    with tempfile.TemporaryDirectory() as folder:
        written = export(model, Path(folder) / f"model{suffix}")
        return {"files": {path.suffix: path.read_text("utf-8") for path in written if path.suffix != ".json"}}


class Archive:
    """All that can be refused is refused when it is made, before any run."""

    def __init__(self, folder: PathLike, study: Study, planned: list[Planned], baseline: str | None) -> None:
        self._folder = Path(folder)
        self._planned = planned
        self._baseline = baseline
        self._contents = Contents()
        self._gaps: list[str] = []  # what it lacks, for the README
        self._secrets = privacy.secrets_in(study.conditions.options)
        self._packer = Packer(self._contents, self._secrets)
        self._earlier = self._earlier_files()
        record = to_record(study, planned, self._packer) | {"baseline": baseline}
        self._contents.add(DEFINITION, json.dumps(plain(record), indent=1, ensure_ascii=False) + "\n")
        if baseline is not None:
            unrun = tabulate(planned, [{"status": "refused"}] * len(planned))
            names = contestant_names(unrun).unique().tolist()
            baseline_among(names, baseline if study.solvers else baseline.partition(" / ")[0])

    def _earlier_files(self) -> list[str]:
        """Those of an earlier archive in the folder, which this one replaces. No other file is touched."""
        folder = self._folder
        if folder.exists() and not folder.is_dir():
            raise InputError(f"cannot write the archive {folder}: it is a file")
        if not folder.exists() or not any(folder.iterdir()):
            return []
        if not (folder / HASHES).is_file() or not (folder / DEFINITION).is_file():
            raise InputError(f"the folder {folder} is not empty, and is no earlier archive; choose another")
        edited = [path for path in changed_files(folder) if (folder / path).exists()]
        if edited:
            raise InputError(f"the archive {folder} was edited ({text.listing(edited)}), so it is kept; choose another")
        return list(recorded_hashes(folder))

    def run(self, runner: Runner) -> pd.DataFrame:
        if runner.journal is not None and Path(runner.journal).resolve().is_relative_to(self._folder.resolve()):
            raise InputError(f"the journal {runner.journal} names this machine's files, so keep it out of the archive")
        check_writable(make_folder(self._folder) / DEFINITION)
        rows = runner([run.task for run in self._planned])
        runs = tabulate(self._planned, rows)
        self._add_files_read(rows)
        self._add_models(runs, replace(runner, journal=None, progress=None))
        public = self._public(runs)
        public["log"] = self._add_logs(public, rows)
        self._contents.add(RUNS, csv_of(public))
        self._contents.add(REQUIREMENTS, pins.requirements(set(runs["solver"]), self._packer.imports))
        self._contents.add("README.md", self._readme(public, self._add_report(public)))
        self._write()
        return runs

    def _public(self, runs: pd.DataFrame) -> pd.DataFrame:
        def cleaned(cell: object) -> object:
            return privacy.without_paths(cell) if isinstance(cell, str) else cell

        return runs.assign(**{name: runs[name].map(cleaned) for name in runs if COLUMNS.get(name, str) is str})

    def _add_files_read(self, rows: list[Row]) -> None:
        """Those that the user's functions opened by themselves. They keep their places, under `data`."""
        held = {hashlib.sha256(content).hexdigest() for content in self._contents.files.values()}
        for file, digest in {file: digest for row in rows for file, digest in row.get("reads", {}).items()}.items():
            place = from_here(file)
            if place is not None and Path(file).is_file():
                stored = self._contents.add(f"{DATA}/{place}", read_bytes(file))
                if stored == f"{DATA}/{place}":
                    continue
            if digest not in held:
                self._gaps.append(f"The code reads the file {Path(file).name}, whose SHA-256 is {digest}.")

    def _add_models(self, runs: pd.DataFrame, runner: Runner) -> None:
        """One for each case and formulation. A model that was given as it stands is among the data."""
        builders: dict[str, Planned] = {}
        for run, status in zip(self._planned, runs["status"]):
            request = run.request
            is_built = request.who.method == MODEL and (request.who.formulation or request.who.function)
            changes = {**(request.parameters or {}), **(request.keywords or {}), **request.conditions.techniques}
            title = " ".join([request.who.name, *(f"{name}={value}" for name, value in changes.items())])
            case = privacy.without_paths(f"{run.head['instance']} {run.head['setting']}")
            if is_built and status not in ("crashed", "hung"):
                builders.setdefault(f"{case}\n{privacy.without_paths(title)}", run)
        tasks = [replace(run.task, function=_model_files) for run in builders.values()]
        for name, row in zip(builders, runner(tasks)):
            case, _, title = name.partition("\n")
            for suffix, content in row.get("files", {}).items():
                self._contents.add(f"models/{file_name(title)}/{file_name(case)}{suffix}", content)
            if "files" not in row:
                why = privacy.without_paths(privacy.without_secrets(row["note"], self._secrets))
                self._gaps.append(f"There is no model file of {title} on {case.strip()}: {why}")

    def _add_logs(self, runs: pd.DataFrame, rows: list[Row]) -> list[str]:
        paths = []
        for contestant, repeat, status, row in zip(contestant_names(runs), repeat_names(runs), runs["status"], rows):
            log = observing.unpacked(row["log"]) if "log" in row else ""
            heading = f"{contestant} on {repeat}: {status}\n\n"
            paths.append(self._contents.add(f"logs/{file_name(contestant)}/{file_name(repeat)}.log", heading + log))
        return paths

    def _add_report(self, runs: pd.DataFrame) -> Report | None:
        """A report that cannot be made must not cost the runs."""
        try:
            found = report(runs, baseline=self._baseline)
        except InputError as error:
            self._gaps.append(f"There is no report: {error}")
            return None
        for path, content in found.contents().items():
            if path != "tables/runs.csv":
                self._contents.add(f"report/{path}", content)
        return found

    def _readme(self, runs: pd.DataFrame, found: Report | None) -> str:
        has_code = any(path.startswith(f"{SCRIPTS}/") for path in self._contents.files)
        gaps = "".join(f"- {text.markdown(gap)}\n" for gap in self._gaps)
        return README.format(
            conditions=text.markdown(" ".join(found.conditions if found else [])),
            findings=text.markdown("Findings: " + " ".join(found.findings)) if found else "",
            gaps=gaps and f"\n## What it lacks\n\n{gaps}",
            flag=" --run-code" * has_code,
            seconds=runs["seconds"].sum(),
            about_code=ABOUT_CODE * has_code,
        )

    def _write(self) -> None:
        files = {self._folder / path: content for path, content in self._contents.files.items()}
        strangers = [
            path for path in self._contents.files if path not in self._earlier and (self._folder / path).exists()
        ]
        if strangers:
            raise InputError(f"the archive would replace {text.listing(strangers)} in {self._folder}; move that away")
        for parent in {path.parent for path in files}:
            make_folder(parent)
        write_all(files | {self._folder / HASHES: self._contents.hashes().encode()})
        for path in set(self._earlier) - set(self._contents.files):
            inside(self._folder, path).unlink(missing_ok=True)

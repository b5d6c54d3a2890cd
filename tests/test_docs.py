"""The manual's examples run, its mathematics is the code's, and its reference is complete."""

import inspect
import re

import pytest
import typer
from support import MODELS, ROOT, formulations, manual_family
from sync_docs import MARKER, commands, synced, write_tables

import mkm_models as mkm
from mkm_models import estimators
from mkm_models.cli.app import app
from mkm_models.core.registry import known_techniques
from mkm_models.limits import DEFAULTS

PATHS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in PATHS}
PUBLIC = {name: getattr(home, name) for home in (mkm, estimators) for name in home.__all__ if name != "__version__"}
ADDRESS = "tcp://127.0.0.1:8786"  # of the cluster that the README starts; the tests have their own


pytestmark = pytest.mark.usefixtures("compiled", "one_worker")


def run_blocks(text):
    names = {"__name__": "example"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(inspect.cleandoc(f"\n{block}"), names)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_links_lead_somewhere(page, cli, tmp_path, request):
    (tmp_path / "sparse.py").write_text(manual_family(), "utf-8")
    write_tables(PAGES[page], tmp_path)
    for command in commands(PAGES[page]):
        if ADDRESS in command:
            command[command.index(ADDRESS)] = request.getfixturevalue("cluster").scheduler_address
        code, _, err = cli(*command)
        assert code == 0, (command, err)
    run_blocks(PAGES[page])
    for link in re.findall(r"\]\((?!http)([^)#\s]+)", re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)):
        assert ((ROOT / page).parent / link).exists(), link


@pytest.mark.slow
def test_the_mathematics_is_current_and_complete():
    assert all(synced(text) == text for text in PAGES.values()), "run scripts/sync_docs.py"
    shown = {(found[2], found[3]) for text in PAGES.values() for found in MARKER.finditer(text)}
    assert shown == {(model, name) for model in MODELS for name in formulations(model)}


def test_the_reference_names_everything():
    subcommands = typer.main.get_command(app).commands.values()
    flags = {flag for command in subcommands for option in command.params for flag in option.opts if flag[0] == "-"}
    assert not {flag for flag in flags if not re.search(rf"{flag}\b", PAGES["docs/cli.md"])}
    assert not [name for name in mkm.__all__[1:] if f"`{name}" not in PAGES["docs/python.md"]]
    assert not [name for name in PUBLIC if not re.search(rf"::: \S+\.{name}\n", PAGES["docs/api.md"])]
    assert not [name for name in [*DEFAULTS, *known_techniques()] if f"`{name}`" not in "".join(PAGES.values())]


@pytest.mark.parametrize("name", [name for name in PUBLIC if not name.endswith("Error")])
def test_a_public_name_explains_its_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    assert not [parameter for parameter in signature.parameters if not re.search(rf"\n +\**{parameter}: ", text)]
    assert signature.return_annotation is None or "\nReturns:" in text
    monkeypatch.chdir(tmp_path)
    run_blocks(text)

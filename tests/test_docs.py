"""The manual's examples run, its mathematics is the code's, and its reference is complete."""

import re

import pytest
import typer
from support import MODELS, ROOT, formulations
from sync_docs import MARKER, commands, synced

import mkm_models as mkm
from mkm_models.cli.app import app
from mkm_models.core.registry import known_techniques
from mkm_models.limits import DEFAULTS

PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_links_lead_somewhere(page, cli, monkeypatch):
    names = {"__name__": "example"}
    for command in commands(PAGES[page]):
        code, _, err = cli(*command)
        assert code == 0, (command, err)
    for block in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        exec(block, names)
    for link in re.findall(r"\]\((?!http)([^)#\s]+)", re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)):
        assert ((ROOT / page).parent / link).exists(), link


def test_the_mathematics_is_current_and_complete():
    assert all(synced(text) == text for text in PAGES.values()), "run scripts/sync_docs.py"
    shown = {(found[2], found[3]) for text in PAGES.values() for found in MARKER.finditer(text)}
    assert shown == {(model, name) for model in MODELS for name in formulations(model)}


def test_the_reference_names_everything():
    subcommands = typer.main.get_command(app).commands.values()
    flags = {flag for command in subcommands for option in command.params for flag in option.opts if flag[0] == "-"}
    assert not {flag for flag in flags if not re.search(rf"{flag}\b", PAGES["docs/cli.md"])}
    assert not [name for name in mkm.__all__[1:] if f"`{name}" not in PAGES["docs/python.md"] or not getattr(mkm, name)]
    assert all(f"`{name}`" in "".join(PAGES.values()) for name in [*DEFAULTS, *known_techniques()])

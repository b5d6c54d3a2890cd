"""A hook for MkDocs. It turns each `math` block into MathML, which a browser draws with no script and no network."""

import re
from typing import Any

from latex2mathml.converter import convert

BLOCK = re.compile(r"^```math\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def _as_html(block: re.Match[str]) -> str:
    latex = block[1].replace(r"\begin{aligned}", r"\begin{array}{rl}").replace(r"\end{aligned}", r"\end{array}")
    return f'\n<div class="maths">{convert(latex.strip(), display="block")}</div>\n'


def on_page_markdown(markdown: str, **page: Any) -> str:
    return BLOCK.sub(_as_html, markdown)

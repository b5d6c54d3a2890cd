"""Turns each `math` block of the manual into MathML, which a browser draws with no script and no network."""

from latex2mathml.converter import convert


def as_html(latex: str, *fence: object, **attributes: object) -> str:
    """The formatter of a custom fence, as `mkdocs.yml` names it."""
    latex = latex.replace(r"\begin{aligned}", r"\begin{array}{rl}").replace(r"\end{aligned}", r"\end{array}")
    return f'<div class="maths">{convert(latex.strip(), display="block")}</div>'

"""Each formulation's mathematics, as LaTeX. The docs and `mkm inspect --latex` both take it from here."""

_BREAK = " \\\\\n"


def _program(objective: str, *rows: str, sense: str = "min") -> str:
    lines = [rf"\{sense} \quad & {objective}", rf"\text{{s.t.}} \quad & {rows[0]}", *(f"& {row}" for row in rows[1:])]
    return "\\begin{aligned}\n" + _BREAK.join(lines) + "\n\\end{aligned}"


def _mkm(score: str, weights: str) -> dict[str, str]:
    ball = rf"{weights}^\top {weights} \le 1"
    return {
        "paper": _program(r"Ks + \sum_n u_n", rf"s + u_n \ge -t_n {score}, \quad u_n \ge 0", ball),
        "literal": _program(r"Ks + \sum_n u_n", rf"s + u_n \ge +t_n {score}, \quad u_n \ge 0", ball),
        "dual": _program(r"v^\top v", r"v = G^\top z", r"\sum_n z_n = K, \quad t^\top z = 0, \quad 0 \le z \le 1"),
        "enumerated": _program(
            r"\theta",
            rf"\beta_n \ge -t_n {score}",
            r"\sum_{n \in S} \beta_n \le \theta \quad \forall S : |S| = K",
            ball,
        ),
    }


_LABELLED = r"y_i f_i + \eta_i \ge 1, \quad \eta_i \ge 0"
_BINARY = r"d_j \in \{0, 1\}"
_BALL = r"w^\top w \le 1"
_WORST = r"\sum_i \eta_i + C \Big(Ks + \sum_j u_j\Big)"
_HINGES = r"C_1 \sum_i \eta_i + C_2 \sum_j \xi_j + w^\top w"
_HULL = (
    r"t_j \le f_j + \big(\min(\bar s, -l_j) - l_j\big)(1 - d_j)",
    r"t_j \le -f_j + \big(\min(\bar s, h_j) + h_j\big)\, d_j",
)


def _logical(objective: str, *rows: str) -> dict[str, str]:
    choices = {
        "gdp-bigm": [r"g_j \le f_j + M_j (1 - d_j), \quad g_j \le -f_j + M_j d_j, \quad l_j \le f_j \le h_j", _BINARY],
        "gdp-hull": [
            r"f_j = f_j^+ + f_j^-, \quad g_j = g_j^+ + g_j^-, \quad g_j^+ \le f_j^+, \quad g_j^- \le -f_j^-",
            r"(f_j^+, g_j^+) \in d_j B_j, \quad (f_j^-, g_j^-) \in (1 - d_j) B_j, \quad B_j \text{ a box}",
            _BINARY,
        ],
        "sos1": [r"f_j = p_j - n_j, \quad g_j = p_j + n_j, \quad p_j, n_j \ge 0, \quad \mathrm{SOS1}(p_j, n_j)"],
        "indicator": [r"d_j = 1 \Rightarrow g_j \le f_j, \quad d_j = 0 \Rightarrow g_j \le -f_j", _BINARY],
    }
    return {name: _program(objective, _LABELLED, *rows, *choice) for name, choice in choices.items()}


_TRIANGLES = (
    r"m_{ik} \ge m_{ij} + m_{jk} - 1 \;(\mathcal L_1), \quad m_{jk} \ge -m_{ij} - m_{ik} - 1 \;(\mathcal L_2)",
    r"\sum_i m_{ij} \le N - 2 \;(\mathcal L_3), \quad -\ell \le \sum_i m_{ij} \le \ell \;(\mathcal L_4)",
    r"m_{ij} = y_i y_j \;(\mathcal S_1), \quad \sum_{i \le n} m_{ij} \ge 2 - n \;(\mathcal S_2)",
)
_OMEGA = r"w^\top w + 2C \sum_i \xi_i"
_MARGINS = r"\pm w^\top \phi_i + \xi_i + M_i (1 \mp y_i) / 2 \ge 1, \quad \xi_i \ge 0"

LATEX: dict[str, dict[str, str]] = {
    "nmkm": _mkm(r"\Big(\sum_{i \ne n} a_i\, s(x_n, x_i)\, t_i + b\Big)", "a"),
    "lmkm": _mkm(r"(w^\top x_n + b)", "w"),
    "svm": {
        "primal": _program(
            r"C \sum_n \xi_n + \tfrac12 w^\top w", r"t_n (w^\top \phi_n + b) + \xi_n \ge 1, \quad \xi_n \ge 0"
        ),
        "dual": _program(
            r"\sum_n a_n - \tfrac12 w^\top w",
            r"w = \sum_n a_n t_n \phi_n, \quad \sum_n a_n t_n = 0, \quad 0 \le a_n \le C",
            sense="max",
        ),
    },
    "smkm": {
        "paper": _program(
            r"\sum_i \eta_i + C \Big(Ks + \sum_{n=1}^{2U} u_n\Big) - CKM",
            _LABELLED,
            r"f_j + M (1 - d_j) \le s + u_j, \quad -f_j + M d_j \le s + u_{j+U}",
            rf"{_BALL}, \quad u \ge 0, \quad {_BINARY}",
        ),
        "enumerated": _program(
            r"\sum_i \eta_i + C \theta - CKM",
            _LABELLED,
            r"f_j + M (1 - d_j) \le \beta_j, \quad -f_j + M d_j \le \beta_{j+U}",
            r"\sum_{n \in S} \beta_n \le \theta \quad \forall S : |S| = K",
            rf"{_BALL}, \quad {_BINARY}",
        ),
        "compact": _program(
            _WORST,
            _LABELLED,
            r"s + u_j \ge -f_j - M_j (1 - d_j), \quad s + u_j \ge f_j - M_j d_j",
            rf"{_BALL}, \quad u \ge 0, \quad {_BINARY}",
        ),
        "strong": _program(
            r"\sum_i \eta_i - C \Big(\sum_j t_j - (U - K)\, s\Big)",
            _LABELLED,
            *_HULL,
            rf"0 \le t_j \le s \le \bar s, \quad w_k^2 \le q_k, \quad \sum_k q_k \le 1, \quad {_BINARY}",
        ),
        **_logical(_WORST, rf"s + u_j \ge -g_j, \quad u_j \ge 0, \quad {_BALL}"),
    },
    "s3vm": {
        "paper": _program(
            r"C_1 \sum_i \eta_i + C_2 \sum_j (\xi_j + z_j) + w^\top w",
            _LABELLED,
            r"f_j + \xi_j + M (1 - d_j) \ge 1, \quad -f_j + z_j + M d_j \ge 1",
            rf"\xi, z \ge 0, \quad {_BINARY}",
        ),
        "compact": _program(
            _HINGES,
            _LABELLED,
            r"f_j + \xi_j + M_j (1 - d_j) \ge 1, \quad -f_j + \xi_j + M_j d_j \ge 1",
            rf"\xi \ge 0, \quad {_BINARY}",
        ),
        "strong": _program(
            r"C_1 \sum_i \eta_i + C_2 \sum_j (1 - t_j) + \sum_k q_k",
            _LABELLED,
            *_HULL,
            rf"0 \le t_j \le \bar s = 1, \quad w_k^2 \le q_k, \quad {_BINARY}",
        ),
        **_logical(_HINGES, r"g_j + \xi_j \ge 1, \quad \xi_j \ge 0"),
    },
    "mmc": {
        "triangle": _program(_OMEGA, _MARGINS, r"y_i = m_{1i}, \quad m_{ij} \in \{-1, 1\}", *_TRIANGLES),
        "compact": _program(
            _OMEGA,
            _MARGINS,
            r"\Big|\sum_i y_i\Big| \le N - 2 \;(\mathcal L_3), \quad \Big|\sum_i y_i\Big| \le \ell \;(\mathcal L_4)",
            r"y_i \in \{-1, 1\}, \quad y_i \text{ as given} \;(\mathcal S_1)",
        ),
        "sdp": _program(
            r"\delta",
            r"\begin{pmatrix} K \circ M & e + \mu - \nu \\ (e + \mu - \nu)^\top & \delta - 2C e^\top \nu \end{pmatrix}"
            r" \succeq 0",
            r"M \succeq 0, \quad m_{ii} = 1, \quad \mu, \nu \ge 0",
            *_TRIANGLES,
        ),
        "cuts": _program(
            r"\delta",
            r"\delta \ge 2 \lambda^\top e - \langle K \circ \lambda \lambda^\top, M \rangle \quad \lambda \in \Lambda",
            r"v^\top M v \ge 0 \quad v \in V, \qquad m_{ii} = 1, \quad -1 \le m_{ij} \le 1",
            *_TRIANGLES,
        ),
    },
}

"""Up to format 2, a cvxpy solver gave a censored model the published form."""

from mgbdt.types import State


def name_censored_forms(contents: State) -> None:
    if contents.get("model") != "censored":
        return
    params = contents["state"]["params"]
    solver = params.get("solver")
    kind = solver.get("kind") if isinstance(solver, dict) else solver
    params["form"] = "published" if kind in ("clarabel", "scs", "osqp", "ecos") else "auto"

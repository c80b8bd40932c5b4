"""Read `interaction_constraints`."""

from collections.abc import Collection, Mapping
from typing import Any

from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.errors import SpecError
from mgbdt.specs import Interactions

_NAME = "interaction_constraints"


def read_interactions(given: Any, schema: Schema) -> Interactions | None:
    """The constraints by column position, or None if they forbid nothing."""
    if given is None:
        return None
    names = [column.name for column in schema.columns]
    every = frozenset(range(len(names)))
    if isinstance(given, str) and given in ("pairwise", "no_interactions"):
        groups = [frozenset({at}) for at in every]
    elif _is_list(given) and all(map(_is_list, given)):
        groups = [frozenset(find_positions(list(group), names, _NAME)) for group in given]
        groups.append(every.difference(*groups))
    else:
        raise SpecError(
            f'{_NAME} is "pairwise", "no_interactions" or a list of groups of columns, such as '
            f'[["age", "income"], ["region"]], not {given!r}.'
        )
    distinct = tuple(sorted(set(filter(None, groups)), key=sorted))
    found = Interactions(groups=distinct, pairwise=isinstance(given, str) and given == "pairwise")
    return None if found.allows(every) else found


def _is_list(given: Any) -> bool:
    return isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)

"""Datasets' states of formats 1 and 2, as plain data, made into today's. Nothing else knows those formats."""

from typing import Any

Plain = dict[str, Any]


def upgrade(state: Plain, stored_format: int) -> Plain:
    """The state in today's format. A file of format 2 may hold tables that were last read by format 1."""
    if stored_format >= 3 or "layout" not in state:
        return state
    declared, profiles = dict(state["declared"].get("tables", {})), {}
    guessed = state.get("guesses", {}).get("primary_keys", {})
    for table in state["layout"]["tables"]:
        name, said = table["name"], declared.get(table["name"], {})
        profiles[name] = {
            column: profile if "asked" in profile else _with_spelling(profile, said.get("columns", {}).get(column, {}))
            for column, profile in state["profiles"][name].items()
        }
        if not table["primary_key"] and name not in guessed:
            # No key was looked for. Models name its rows by number, so replacing the table must not give it one.
            declared[name] = said | {"primary_key": []}
    return state | {"declared": state["declared"] | {"tables": declared}, "profiles": profiles}


def _with_spelling(profile: Plain, said: Plain) -> Plain:
    """Format 1 inferred no spelling: it read a column as declared, whatever its kind."""
    asked = {name: said[name] for name in ("format", "decimal", "missing") if said.get(name) is not None}
    has_fractions = "number" in profile["forms"] and "integer" not in profile["forms"]
    return profile | {"asked": asked, "spelling": asked, "habit": asked.get("decimal", ".") if has_fractions else None}

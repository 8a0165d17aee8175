"""Whom a plan, a model or an evaluation is about."""

from typing import Any

from kinwise.cli.show.terminal import Screen


def show_population(out: Screen, learnt: dict[str, Any]) -> None:
    if population := learnt.get("population"):
        last = population["counts"][-1]
        when = f" on {last['at']}" if last["at"] else ""
        out.say(f"About {population['text']}: {last['rows']:,} of {last['of']:,}{when}.")

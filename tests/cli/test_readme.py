"""The README's first requests work as they are written."""

import json
import re
import shlex
from pathlib import Path

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_the_first_requests_give_an_explained_prediction_neighbours_and_prototypes(make_server):
    block = next(block for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL) if '"dataset": "demo"' in block)
    commands = [shlex.split(line) for line in block.replace("\\\n", "").splitlines()]

    with make_server(None, "--demo") as server:
        replies = [
            server.request(
                "POST" if body else "GET", url.removeprefix("localhost:8000"), content=body[1] if body else None
            )
            for _, url, *body in commands
        ]

    model, predicted, similar, prototypes = (json.loads(reply.raise_for_status().text) for reply in replies)
    assert model["metrics"]["accuracy"] > model["baseline"]["accuracy"] + 0.2
    assert predicted["predictions"][0]["explanation"]["reasons"][0]["path"][0] == "purchase"
    assert len(similar["neighbors"]) == 3
    assert {prototype["label"] for prototype in prototypes["items"]} == {"leaves", "stays"}

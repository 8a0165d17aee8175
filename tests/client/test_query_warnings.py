"""The Python client and the commands pass on the warnings of every query."""

import pytest

from kinwise import Client
from tests.helpers.commands import run
from tests.helpers.future import future_model, open_history

LATE, SAID = "2030-01-01", "the data ends at 2024-01-01"


@pytest.fixture(scope="module")
def url(make_site):
    with make_site() as http:
        open_history(http)
        future_model(http, max_depth=1).train()
        yield str(http.base_url)


@pytest.mark.parametrize(
    ("call", "keys"), [("predict", [[1]]), ("explain", [[1]]), ("similar", [1]), ("predict_all", [])]
)
def test_the_client_raises_them_at_the_users_line(url, call, keys):
    with Client(url) as client, pytest.warns(UserWarning, match=SAID) as raised:
        getattr(client, call)("m", *keys, at=LATE)

    assert [warning.filename for warning in raised] == [__file__]


@pytest.mark.parametrize("command", ["predict m", "predict m 1", "predict m --output all.csv", "similar m 1"])
def test_the_commands_print_them(url, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    result = run(*command.split(), "--at", LATE, "--url", url)

    assert (result.exit_code, result.output.count(SAID)) == (0, 1)

"""The commands' ways to say which rows a model may read."""

import json

from kinwise.cli.question import QuestionOptions
from tests.cli.test_commands import KNN, invoke
from tests.helpers.datasets import Shop
from tests.helpers.loans import LOANS, payments, schema_of


def test_the_refusal_names_the_options_that_settle_it(make_site):
    with make_site() as site:
        Shop(site).create(schema_of("loan", "payment"), loan=LOANS, payment=payments("at"))
        train = ["train", "m", "--target", "y", *KNN, "--url", str(site.base_url)]

        refusal = " ".join(invoke(*train, code=1).output.split())
        model = json.loads(invoke(*train, "--no-as-of", "--json").stdout)

        assert all(option in refusal for option in ("--as-of opened", "--no-as-of"))
        assert (model["status"], model["request"]["as_of"]) == ("ready", False)
        assert "not both" in invoke(*train, "--no-as-of", "--as-of", "opened", code=2).output


def test_known_after_and_the_text_encoder_are_sent():
    body = QuestionOptions(known_after="60d", text_encoder="all-MiniLM-L6-v2", param=["max_set_size=9"]).body()

    assert body == {"known_after": "60d", "params": {"max_set_size": "9", "text_encoder": "all-MiniLM-L6-v2"}}

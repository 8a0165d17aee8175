import numpy as np
import pytest

from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.features.scales import learn_numbers
from kinwise.engine.features.summaries import values_of
from tests.helpers.forests import forest

NAN = float("nan")


def profile(table, rows=None, **recipe):
    everyone = np.arange(table.size)
    encoder = learn_encoder(table, everyone if rows is None else np.array(rows), Recipe(**recipe))
    return {
        a.name: values_of(table, f, everyone).tolist()
        for a, f in zip(encoder.attributes, encoder.features, strict=True)
    }


def test_a_profile_holds_the_count_the_moments_and_the_shares():
    sale = forest(("sale",), amount=[1, 2, 6, NAN, 4, 8], way=["web", "web", "shop", "post", "shop", "post"])

    found = profile(forest(sets=[([3, 3, 0], sale)]))

    assert found["sale.count()"] == [3, 3, 0]
    assert found["sale.mean(amount)"] == pytest.approx([3, 6, NAN], nan_ok=True)
    assert found["sale.min(amount)"] == pytest.approx([1, 4, NAN], nan_ok=True)
    assert found["sale.max(amount)"] == pytest.approx([6, 8, NAN], nan_ok=True)
    assert found["sale.spread(amount)"] == pytest.approx([np.std([1, 2, 6]), 2, NAN], nan_ok=True)
    assert found["sale.share(way=shop)"] == pytest.approx([1 / 3, 1 / 3, 0])


def test_under_as_of_a_profile_holds_the_latest_values_and_recent_windows():
    ages = [300, 80, 20, 2, 2, 300, 200, 100, 50, 10]
    sale = forest(("sale",), ages=ages, amount=[9, 1, 2, 3, 5, 1, 2, 3, 4, 7])

    found = profile(forest(sets=[([5, 5], sale)]))

    assert found["sale.latest(amount)"] == [4, 7]
    assert found["sale.count(last 90d)"] == [4, 2]
    assert found["sale.min(amount, last 30d)"] == [2, 7]


def test_profiles_nest_from_the_leaves_up():
    item = forest(("sale", "item"), price=[1, 5, 2, 9])
    sale = forest(("sale",), sets=[([2, 1, 1], item)])

    found = profile(forest(sets=[([2, 1], sale)]))

    assert found["sale.mean(item.count())"] == [1.5, 1]
    assert found["sale.mean(item.max(price))"] == [3.5, 9]


def test_the_words_of_a_text_are_summarised_as_shares():
    call = forest(("call",), kinds={"note": "text"}, note=["Late, late!", "fine", "late again", None, "fine"])

    assert profile(forest(sets=[([2, 2, 1], call)]))["call.share(note has late)"] == [0.5, 0.5, 0]


def test_sets_of_one_row_give_one_attribute_for_each_column():
    assert list(profile(forest(sets=[([1, 1, 1], forest(("plan",), fee=[1, 5, 2]))]))) == ["plan.mean(fee)"]


def test_levels_are_learnt_only_from_the_rows_that_training_reaches():
    sale = forest(("sale",), way=["web", "shop", "web", "web", "shop", "post", "post"])
    table = forest(sets=[([2, 3, 1, 1], sale)])

    assert "sale.share(way=post)" in profile(table)
    assert "sale.share(way=post)" not in profile(table, [0, 1])


@pytest.mark.parametrize("timed", [True, False])
def test_matching_reads_the_latest_rows_or_else_a_seeded_sample(timed):
    sale = forest(("sale",), ages=np.arange(102, 0, -1) if timed else None, amount=np.arange(102))
    table = forest(sets=[([100, 2], sale)])

    def read(seed):
        encoder = learn_encoder(table, np.arange(2), Recipe("chamfer", max_set_size=5, seed=seed))
        return encoder.encode(table, np.arange(2)).sets[0].rows.origin.tolist()

    assert len(set(read(0))) == 7
    assert read(0)[5:] == [100, 101]
    assert (read(0)[:5] == [95, 96, 97, 98, 99]) == timed
    assert (read(0) == read(1)) == timed


def test_a_ranked_scale_is_half_rank_and_half_range():
    scale = learn_numbers(np.array([0.0, 1, 2, 3, 100]), ranked=True)

    assert scale.encode(np.array([-5.0, 2, 100, 500])) == pytest.approx([0, (0.5 + 0.02) / 2, 1, 1])

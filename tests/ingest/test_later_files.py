"""A file that comes later is read as the stored table was, or the difference is named."""

from tests.helpers.datasets import accepted, refused
from tests.helpers.uploads import codes


def test_names_in_another_letter_case_are_those_of_the_stored_table(shop):
    said = {"primary_key": ["tank"], "columns": {"temp": {"missing": ["-999"]}}}
    schema = {"tables": {"probe": said}}
    assert "Did you mean 'PROBE'" in refused(shop.upload(schema, PROBE="tank,temp\n1,2\n"), "unknown_table")["detail"]
    assert "Did you mean 'TANK'" in refused(shop.upload(schema, probe="TANK,temp\n1,2\n"), "unknown_column")["detail"]
    shop.create(schema, probe="tank,temp,ph\n1,-999,7\n")

    accepted(shop.put_table("probe", "Tank,TEMP,pH\n2,-999,6\n"))
    accepted(shop.upsert("probe", "TANK,TEMP,PH\n3,20,5\n"))

    assert shop.rows("probe") == [{"tank": 2, "temp": None, "ph": 6}, {"tank": 3, "temp": 20, "ph": 5}]


def test_a_file_saved_another_way_does_not_turn_fractions_into_thousands_unnoticed(shop):
    shop.create(t="id;x\n1;1.000,5\n")

    accepted(shop.upsert("t", "id;x\n2;1.250\n"))
    assert refused(shop.upsert("t", "id,x\n3,1.250\n"), "not_a_number")["line"] == 2
    assert shop.column("t", "x") == [1000.5, 1250]
    assert codes(accepted(shop.put_table("t", "id,x\n1,1.250\n"))) == ["ambiguous_numbers"]


def test_a_batch_with_no_header_has_the_tables_columns_and_says_what_was_left_out(shop):
    shop.create(t="id,name,height\n1,Ann,170\n")

    assert codes(accepted(shop.upsert("t", "2,Bob,180\n"))) == ["no_header"]
    batch = "id,name,height\n,,cm\n3,Cy,160\n4,Di,150\n,Total,310\n"
    assert codes(accepted(shop.upsert("t", batch))) == ["units_row", "total_row"]
    assert (shop.column("t", "height"), codes(shop.describe())) == ([170, 180, 160, 150], [])

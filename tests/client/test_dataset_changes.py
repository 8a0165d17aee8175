"""Changing a dataset from Python."""

import pandas as pd
import pytest

import kinwise


def test_a_dataset_is_corrected_filled_and_cut(tmp_path):
    users = pd.DataFrame({"user_id": [1, 2, 3], "age": [30, 41, 52]})
    with kinwise.Client(data_dir=tmp_path) as client:
        read = client.load("shop", {"user": users})
        read.tables["user"].columns["age"].kind = "nominal"

        assert client.patch_schema("shop", read).tables["user"].columns["age"].kind == "nominal"
        with pytest.raises(kinwise.KinwiseError, match="changed at version 2"):
            client.set_schema("shop", read)
        assert client.upsert("shop", "user", users).unchanged == 3
        with pytest.raises(kinwise.KinwiseError, match="primary key"):
            client.set_table("shop", "user", users[["age"]])
        assert client.set_table("shop", "user", users[["age"]], force=True).column_order == {"user": ["age"]}
        client.delete_table("shop", "user")
        assert client.dataset("shop").tables == {}

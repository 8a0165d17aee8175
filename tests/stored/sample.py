"""Making a sample of what a release stores, and of what it answers from that.

    python -m tests.stored.sample NAME

writes `NAME.tar.xz` and `NAME-networks.tar.xz` beside this file. Run it once, when a stored format changes, and
never replace an older sample.
"""

import json
import sys
import tarfile
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from kinwise.api.app import create_app
from kinwise.settings import Settings
from tests.stored import library, networks

SCHEMA = {
    "tables": {
        "club": {"primary_key": ["club_id"]},
        "member": {
            "primary_key": ["id"],
            "time_column": "joined",
            "columns": {"grade": {"levels": ["low", "high"]}, "note": {"kind": "text"}},
        },
        "visit": {"delimiter": ";", "columns": {"day": {"format": "%d/%m/%Y"}, "paid": {"decimal": ","}}},
    },
    "foreign_keys": [
        {"table": "member", "columns": ["club_id"], "references": "club"},
        {"table": "visit", "columns": ["member_id"], "references": "member"},
    ],
}
QUESTION = {"dataset": "gym", "root": "member", "as_of": "joined", "max_depth": 1}
MODELS = {
    "auto": QUESTION | {"target": "stays"},
    "amount": QUESTION | {"target": "fee"},
    "snn": QUESTION | {"target": "stays", "algorithm": "snn"},
    # With this seed it scores by its regions' shares of the classes.
    "lfw": QUESTION | {"target": "stays", "algorithm": "lfw-rnpc", "seed": 1},
    "knn": QUESTION | {"target": "stays", "algorithm": "knn", "params": {"set_distance": "chamfer"}},
    "segments": QUESTION | {"task": "clustering", "params": {"segments": 2}},
    "loose": {"dataset": "loose", "root": "sheet", "target": "ok", "algorithm": "knn"},
    "noisy": {"dataset": "noisy", "root": "reading", "target": "level", "algorithm": "knn"},
    "soon": {
        "dataset": "till",
        "root": "buyer",
        "target": {
            "path": ["sale"],
            "within": "30d",
            "above": 0,
            "where": [{"column": "price", "op": ">", "value": 1100}],
        },
        "cutoffs": {"at": ["2024-03-01", "2024-04-01", "2024-05-01"]},
    },
}
BUYER = {"town": "Graz", "sale": [{"day": "3 Feb 2024", "price": "$1,250.50"}]}
# The models that are exported, and an example to ask their copies about.
EXPORTED = {"soon": BUYER}
EXAMPLE = {"joined": "2024-03-01", "grade": "high", "visit": [{"day": "05/02/2024", "paid": "7,5"}]}


def files():
    rng = Random(0)
    members, visits = ["id,club_id,joined,grade,note,fee,stays"], ["member_id;day;paid"]
    for n in range(1, 31):
        grade, note, stays = rng.choice(["low", "high"]), rng.choice(["likes yoga", "swims"]), n % 2
        members.append(f"{n},00{n % 3},2024-03-{n:02},{grade},{note},{rng.randint(20, 40)},{['no', 'yes'][stays]}")
        visits += [f"{n};{rng.randint(1, 28):02}/02/2024;{rng.randint(1, 6) + 3 * stays},5" for _ in range(3)]
    clubs = ["club_id,town", "000,Nîmes", "001,Graz", "002,Cork"]
    return {"club.csv": "\n".join(clubs), "member.csv": "\n".join(members), "visit.csv": "\n".join(visits)}


def undeclared_files():
    """Their keys, dates and amounts are all inferred."""
    rng = Random(1)
    buyers = ["buyer_id,town", *(f"{n},{['Graz', 'Cork'][n % 2]}" for n in range(1, 9))]
    sales = ["sale_id,buyer_id,day,price"]
    for n in range(1, 41):
        day = f"{rng.randint(1, 28)} {rng.choice(['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun'])} 2024"
        sales.append(f'{n},{n % 8 + 1},{day},"${rng.randint(900, 1900):,}.50"')
    return {"buyer.csv": "\n".join(buyers), "sale.csv": "\n".join(sales)}


def noisy_readings():
    """No key, a row that comes twice, and one gauge that errs far more than the other."""
    rng = Random(3)
    lines = [f"{n},{rng.random():.3f},{'ab'[n % 2]},{rng.gauss(50, 1 + 9 * (n % 2)):.2f}" for n in range(150)]
    return "\n".join(["hour,load,gauge,level", *lines, lines[0]])


def import_copy(client, name, content):
    client.post("/v1/model-imports", data={"name": name}, files={"file": content}).raise_for_status()


def upload(client, form, tables):
    client.post("/v1/datasets", data=form, files=[("files", file) for file in tables.items()]).raise_for_status()


def train(client, models, exported, exports):
    """Train the `models`. Those that are `exported` are written into `exports`, and imported again as copies."""
    for name, request in models.items():
        client.post("/v1/models?wait=600", json=request | {"name": name}).raise_for_status()
    exports.mkdir()
    for name in exported:
        content = client.get(f"/v1/models/{name}/export").raise_for_status().content
        (exports / f"{name}-copy.kinwise").write_bytes(content)
        import_copy(client, f"{name}-copy", content)


def fill_networks(client, exports):
    """Store and export the models of `networks.py`. Returns the requests that read them."""
    for form, tables in networks.UPLOADS:
        upload(client, form, tables())
    train(client, networks.MODELS, networks.MODELS, exports)
    return networks.requests()


def fill(client, exports):
    """Store datasets, models and an evaluation, and write files into `exports`. Returns the requests that read them."""
    loose = "id,zip,due,ok\n" + "".join(f"{n},{1000 + n % 4},{n:02}/01/2024,{n % 2}\n" for n in range(1, 13))
    upload(client, {"name": "gym", "schema": json.dumps(SCHEMA)}, files())
    upload(client, {"name": "loose"}, {"sheet.csv": loose})
    upload(client, {"name": "till"}, undeclared_files())
    upload(client, {"name": "noisy"}, {"reading.csv": noisy_readings()})
    upload(client, {"name": "library", "schema": json.dumps(library.SCHEMA)}, library.files())
    train(client, MODELS | library.MODELS, EXPORTED, exports)
    evaluation = client.post("/v1/evaluations?wait=600", json=MODELS["knn"] | {"cv": {"folds": 2}}).json()["id"]

    reads = ["datasets", "models", "jobs", f"evaluations/{evaluation}", f"evaluations/{evaluation}/predictions"]
    reads += [f"datasets/{table}/rows" for table in ("gym/tables/member", "gym/tables/visit", "loose/tables/sheet")]
    reads += [f"models/auto/{part}" for part in ("importances", "curves", "map")]
    reads += [f"models/{name}/prototypes" for name in ("auto", "lfw", "snn", "segments")]
    reads += ["datasets/till/tables/sale/rows", "models/auto/drift", "models/soon/drift"]
    asks = [(f"models/{name}/predict", {"keys": [1, 2], "explain": name != "segments"}) for name in MODELS]
    asks += [(f"models/{name}/predict", {"keys": [1, 2], "explain": True}) for name in library.MODELS]
    asks += [(f"models/{name}/similar", {"key": 3, "k": 2}) for name in MODELS | library.MODELS]
    asks += [(f"models/{name}/predict", {"examples": [EXAMPLE]}) for name in ("auto", "knn")]
    asks += [(f"models/{name}-copy/predict", {"examples": [each], "explain": True}) for name, each in EXPORTED.items()]
    return [(path, None) for path in reads] + asks


def ask(client, path, body):
    return client.request("POST" if body else "GET", f"/v1/{path}", json=body).raise_for_status().json()


def write(sample, fill):
    with TemporaryDirectory() as directory:
        root = Path(directory)
        with TestClient(create_app(Settings(data_dir=root / "data")), "http://localhost") as client:
            answers = [[path, body, ask(client, path, body)] for path, body in fill(client, root / "exports")]
        # The room that a service sets aside for a full disk is made again at start-up.
        (root / "data" / "reserve").unlink(missing_ok=True)
        (root / "answers.json").write_text(json.dumps(answers))
        with tarfile.open(sample, "x:xz") as archive:
            for part in ("data", "exports", "answers.json"):
                archive.add(root / part, part)


def main(name, folder=Path(__file__).parent):
    write(folder / f"{name}.tar.xz", fill)
    write(folder / f"{name}-networks.tar.xz", fill_networks)


if __name__ == "__main__":
    main(sys.argv[1])

"""A model keeps several versions, of which one is live. Until now, that was its only ready one."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    names = op.create_table(
        "model_names",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("live", sa.Integer, nullable=False),
        sa.Column("last", sa.Integer, nullable=False),
    )
    models = sa.table("models", sa.column("name"), sa.column("version"), sa.column("description", sa.JSON))
    found = op.get_bind().execute(sa.select(models).order_by(models.c.version)).all()
    ready = {name: version for name, version, description in found if description.get("status") == "ready"}
    op.bulk_insert(names, [{"name": name, "live": version, "last": version} for name, version in ready.items()])
    op.add_column("jobs", sa.Column("result", sa.JSON))

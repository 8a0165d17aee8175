"""Runs keep a model's scores."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("dataset", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("basis", sa.JSON),
        sa.Column("outcomes", sa.JSON),
        sa.Column("judged_on", sa.Integer),
        sa.Column("standing", sa.Integer),
        sa.Column("job", sa.String, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )

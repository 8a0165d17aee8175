"""A job stores its arguments, and the table of evaluations has their name."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("arguments", sa.JSON))
    op.rename_table("runs", "evaluations")

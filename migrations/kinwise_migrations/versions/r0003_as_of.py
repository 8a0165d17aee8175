"""Leaving out `as_of` meant all rows. Stored requests now say so, and can still be trained again."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    models, connection = sa.table("models", sa.column("uid"), sa.column("description", sa.JSON)), op.get_bind()
    for uid, description in connection.execute(sa.select(models)).all():
        request = description["request"]
        if isinstance(request.get("target"), str) and request.get("as_of") is None:
            changed = description | {"request": request | {"as_of": False}}
            connection.execute(models.update().where(models.c.uid == uid).values(description=changed))

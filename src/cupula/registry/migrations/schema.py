"""What the revisions share. Released revisions run this, so what it creates must never change."""

import sqlalchemy as sa
from alembic import op


def create_table(
    name: str, parents: dict[str, bool], *columns: sa.schema.SchemaItem, reuses_ids: bool = False
) -> None:
    """A table with an id. Its rows are deleted with their `parents`, each required if True."""
    references = (
        sa.Column(
            f"{parent}_id",
            sa.Integer(),
            sa.ForeignKey(f"{parent}s.id", name=f"fk_{name}_{parent}_id", ondelete="CASCADE"),
            nullable=not is_required,
            index=True,
        )
        for parent, is_required in parents.items()
    )
    key = sa.Column("id", sa.Integer(), primary_key=True)
    op.create_table(name, key, *references, *columns, sqlite_autoincrement=not reuses_ids)


def forbid(change: str, table: str) -> None:
    """Add a trigger that refuses any UPDATE, or any DELETE, of a table's rows."""
    op.execute(
        f"CREATE TRIGGER no_{change.lower()}_of_{table} BEFORE {change} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'This is a permanent record.'); END"
    )

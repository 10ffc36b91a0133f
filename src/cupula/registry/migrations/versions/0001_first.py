"""The first schema."""

import sqlalchemy as sa
from alembic import op

from cupula.registry.migrations.schema import create_table, forbid

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_table(
        "log",
        {},
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("who", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("patient_id", sa.Integer()),
        sa.Column("visit_id", sa.Integer()),
        reuses_ids=True,
    )
    op.create_index("ix_log_patient_id", "log", ["patient_id"])
    op.create_index("ix_log_who", "log", ["who"])
    create_table(
        "models",
        {},
        sa.Column("made_by", sa.String(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("against_id", sa.Integer()),
        sa.Column("comparison", sa.Text(), nullable=False),
        sa.Column("was_adopted", sa.Boolean(), nullable=False),
        sa.Column("patient_ids", sa.LargeBinary(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["against_id"], ["models.id"], name="fk_models_against_id"),
        reuses_ids=True,
    )
    create_table(
        "patients",
        {},
        sa.Column("number", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("born", sa.Integer(), nullable=False),
        sa.UniqueConstraint("key", name="uq_patients_key"),
    )
    create_table(
        "users",
        {},
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("name", name="uq_users_name"),
        reuses_ids=True,
    )
    create_table(
        "settings",
        {},
        sa.Column("is_example", sa.Boolean(), nullable=False),
        sa.Column("model_id", sa.Integer()),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_settings_model_id"),
        reuses_ids=True,
    )
    create_table(
        "sign_ins",
        {"user": True},
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("last_seen", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("token_hash", name="uq_sign_ins_token_hash"),
    )
    create_table(
        "visits",
        {"patient": True},
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("gravity", sa.Integer()),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("authors", sa.Text(), nullable=False),
        sa.Column("saved_by", sa.String(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.Column("model_id", sa.Integer()),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("ranked", sa.Text()),
        sa.Column("diagnosis", sa.String()),
        sa.Column("final_diagnosis", sa.String()),
        sa.Column("called_for", sa.String()),
        sa.Column("forecast", sa.Text()),
        sa.Column("later_gain", sa.Double()),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_visits_model_id"),
    )
    op.create_index(
        "ix_waiting",
        "visits",
        ["gravity", "opened_at"],
        sqlite_where=sa.text("gravity IS NOT NULL"),
    )
    create_table(
        "head_impulse_tests",
        {"patient": True, "visit": False},
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("who", sa.String(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        reuses_ids=True,
    )
    create_table(
        "links",
        {"patient": True, "visit": False},
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("token_hash", name="uq_links_token_hash"),
    )
    create_table(
        "revisions",
        {"visit": True},
        sa.Column("signed_by", sa.String(), nullable=False),
        sa.Column("signed_at", sa.DateTime(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("authors", sa.Text(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("knowledge_version", sa.String(), nullable=False),
        sa.Column("papers", sa.LargeBinary(), nullable=False),
        sa.Column("assessment", sa.LargeBinary(), nullable=False),
        reuses_ids=True,
    )
    create_table(
        "tasks",
        {"patient": True, "visit": False},
        sa.Column("duty", sa.String(), nullable=False),
        sa.Column("due", sa.Date(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("reasons", sa.Text(), nullable=False),
        sa.Column("outcome", sa.String()),
    )
    op.create_index("ix_owed", "tasks", ["duty", "due"], sqlite_where=sa.text("outcome IS NULL"))
    create_table(
        "observations",
        {"patient": True, "visit": False, "link": False},
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.Column("words", sa.String(), nullable=False),
        sa.Column("who", sa.String(), nullable=False),
        sa.Column("struck_by", sa.String()),
    )
    forbid("UPDATE", "revisions")
    forbid("UPDATE", "log")
    forbid("DELETE", "log")

"""Data only: questions, disorders, safety rules and bundled models, each with its source."""

from pathlib import Path

FOLDER = Path(__file__).parent

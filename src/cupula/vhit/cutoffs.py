"""The clinical cut-offs. Their sources are in `knowledge/vhit.toml`."""

from cupula import knowledge

CUTOFF: dict[str, float] = {name: entry["value"] for name, entry in knowledge.read("vhit").items()}

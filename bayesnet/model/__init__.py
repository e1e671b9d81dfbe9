"""Variables, tables, gates and evidence: validated once, then frozen."""

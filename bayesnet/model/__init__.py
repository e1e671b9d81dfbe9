"""Variables, their domains and conditionals, and evidence: frozen values, with no parsing."""

"""Variable elimination: prune, order, plan, execute."""

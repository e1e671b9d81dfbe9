"""From a table of cases to a network, and how well that predicts."""

"""Pictures: the Graphviz diagram and the page that can be clicked."""

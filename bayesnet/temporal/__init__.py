"""Time, lowered to one step that is planned once and then repeated."""

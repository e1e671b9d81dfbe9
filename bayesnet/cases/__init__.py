"""Tables of cases: scoring them, drawing them, learning from them, and their files."""

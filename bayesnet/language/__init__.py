"""The scenario language: from what people write to a model, its evidence and its questions."""

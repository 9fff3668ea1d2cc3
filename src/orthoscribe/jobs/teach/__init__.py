"""Teaching a model from labelled images, and the report on it."""

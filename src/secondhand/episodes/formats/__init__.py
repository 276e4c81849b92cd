"""One module to a format. Each finds a source's columns; none knows what they mean."""

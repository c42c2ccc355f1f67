"""File formats: languages, tables and saved learners."""

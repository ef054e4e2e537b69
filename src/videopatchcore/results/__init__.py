"""Results as files: tables, events, the report and annotated video."""

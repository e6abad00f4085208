"""What earlier runs wrote, and from which sources: the record, and what a new run concludes from it."""

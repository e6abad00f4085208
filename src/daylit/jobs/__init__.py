"""Units of work on files: one photo, or a folder of them."""

"""The two papers' own methods and tables. Nothing that daylit ships is trained here."""

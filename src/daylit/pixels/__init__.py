"""Arrays in, arrays out: transfer curves, adaptation, slicing and metrics."""

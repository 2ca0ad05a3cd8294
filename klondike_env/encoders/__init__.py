"""The observations: each module has one `Encoder`, and `registry` gives it its name."""

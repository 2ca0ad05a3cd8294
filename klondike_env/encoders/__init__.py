"""The observations: each is an `Encoder`, and `registry` gives it its name."""

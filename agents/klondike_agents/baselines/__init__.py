"""Players made of fixed rules, to compare learned ones against."""

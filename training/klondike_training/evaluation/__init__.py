"""Playing agents on fixed deals, and what follows from the results."""

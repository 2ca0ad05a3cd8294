"""The observation encoders: from a state to what an agent receives."""

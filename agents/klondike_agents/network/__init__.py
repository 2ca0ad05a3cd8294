"""The card networks: their features, their forward passes without torch, and their weights."""

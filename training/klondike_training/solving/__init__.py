"""Solving many deals: on threads or a cluster, into a folder that survives interruptions."""

"""Deals in files: lists, tables, our own notation, and that of other programs."""

from .reading import deals_from_text, read_deals
from .writing import deals_to_text, write_deals

__all__ = ["deals_from_text", "deals_to_text", "read_deals", "write_deals"]

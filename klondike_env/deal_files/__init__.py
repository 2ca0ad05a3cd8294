"""Deals in files: lists, tables, our own notation, and that of other programs."""

from klondike_env.deal_files.reading import deals_from_text, read_deals
from klondike_env.deal_files.writing import deals_to_text, write_deals

__all__ = ["deals_from_text", "deals_to_text", "read_deals", "write_deals"]

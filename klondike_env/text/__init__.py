"""Cards, moves and positions as people write them."""

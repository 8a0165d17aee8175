"""Examples as arrays, raw and encoded."""

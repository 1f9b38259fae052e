"""The encoder's layers in 8-bit or 16-bit integers, as machine code written for this x86 processor."""

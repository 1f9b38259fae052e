"""Finding the batch size and the number of streams that suit this machine."""

"""What a teaching set's labels mean: their classes, and the ground that they speak for."""
